#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "traces/model/activity.hpp"
#include "traces/model/descriptor.hpp"
#include "traces/model/facts.hpp"
#include "traces/model/op_class.hpp"
#include "traces/model/op_inputs.hpp"
#include "traces/model/totals.hpp"

namespace opscope {

/// The numbers are part of the trace format.
enum class EventKind : uint8_t {
  Execution,  ///< of a primitive; reorders too
  Creation,
  Op,        ///< a framework's operator
  Range,     ///< wraps ops without being one: an annotation, an autograd node
  Layer,     ///< a module's call
  Step,      ///< a marked step
  StepMark,  ///< an instant between two steps
  Call,      ///< an outermost call of a model, or a graph's run: a boundary that may be a step
};

inline bool is_primitive(EventKind kind) {
  return kind == EventKind::Execution || kind == EventKind::Creation;
}
/// Takes time of its own, as opposed to grouping what does.
inline bool is_work(EventKind kind) { return is_primitive(kind) || kind == EventKind::Op; }
inline bool marks_step(EventKind kind) {
  return kind == EventKind::Step || kind == EventKind::StepMark || kind == EventKind::Call;
}
std::string_view to_string(EventKind kind);

/// oneDNN's own word on a creation. The numbers are part of the trace format.
enum class CacheState : uint8_t { Unknown, Miss, Hit, KernelHit, NestedHit, PersistentHit };

inline bool is_hit(CacheState state) {
  return state != CacheState::Unknown && state != CacheState::Miss;
}
std::string_view to_string(CacheState state);

struct Event {
  EventKind kind = EventKind::Execution;
  CacheState cache = CacheState::Unknown;
  uint32_t subject = 0;  ///< a descriptor for a primitive, else a label
  uint32_t thread = 0;
  uint32_t buffers = 0;  ///< a buffer set; 0 is the empty one
  int64_t start_ns = 0;
  double duration_ms = 0;  ///< not integer ns, because logs carry finer digits
  uint32_t usage = 0;      ///< of Trace::usages; 0 where it was not measured
  bool operator==(const Event&) const = default;
};

/// Rounds without llround, whose call would be a tenth of a report's time.
inline int64_t to_ns(double ms) {
  constexpr double kLongestNs = 4e18;
  const double ns = __builtin_fabs(ms * 1e6) + 0.5;
  const auto whole = static_cast<int64_t>(ns < kLongestNs ? ns : kLongestNs);
  return ms < 0 ? -whole : whole;
}
inline double to_ms(int64_t ns) { return static_cast<double>(ns) / 1e6; }

/// Events by column. In a finished trace they are in order of start, enclosing ones first.
struct Events {
  std::vector<EventKind> kind;
  std::vector<CacheState> cache;
  std::vector<uint32_t> subject, thread, buffers;
  std::vector<int64_t> start_ns;
  std::vector<double> duration_ms;
  /// Few traces measure usage, so this column ends with the last event that has any.
  std::vector<uint32_t> usage;

  uint32_t size() const { return static_cast<uint32_t>(kind.size()); }
  int64_t end_ns(uint32_t i) const { return start_ns[i] + to_ns(duration_ms[i]); }
  uint32_t usage_of(uint32_t i) const { return i < usage.size() ? usage[i] : 0; }
  Event operator[](uint32_t i) const {
    return {kind[i],    cache[i],    subject[i],     thread[i],
            buffers[i], start_ns[i], duration_ms[i], usage_of(i)};
  }
  void push_back(const Event& event) {
    if (kind.size() == kind.capacity()) reserve(2 * kind.size() + 16);
    if (event.usage != 0) usage.resize(kind.size()), usage.push_back(event.usage);
    kind.push_back(event.kind);
    cache.push_back(event.cache);
    subject.push_back(event.subject);
    thread.push_back(event.thread);
    buffers.push_back(event.buffers);
    start_ns.push_back(event.start_ns);
    duration_ms.push_back(event.duration_ms);
  }
  void append(const Events& more, size_t count = SIZE_MAX);
  /// Throws if so many, and their analysis, would not fit in memory.
  void reserve(size_t count);
  void sort();
};

/// Names an event that is not a primitive.
struct Label {
  std::string name;
  std::string layer;  ///< empty to take the enclosing event's
  bool backward = false;
  OpInputs inputs;                         ///< with `record --shapes`
  std::string source;                      ///< "model.py:88", with `record --source`
  Framework framework = Framework::Other;  ///< that ran it, where the source says
  /// Follows from the name, and is filled in by `classify_ops`.
  OpMeaning meaning;

  OpClass op_class() const { return meaning.op_class; }
  auto identity() const { return std::tie(name, layer, backward, inputs, source, framework); }
  bool operator==(const Label& other) const { return identity() == other.identity(); }
  bool operator<(const Label& other) const { return identity() < other.identity(); }
};

/// The range that covers a pause in the recording.
constexpr std::string_view kPausedRange = "(paused)";

struct Process {
  std::optional<int64_t> pid;
  std::string name;
  std::optional<int64_t> rank;  ///< in a distributed job
  std::string host;
  /// Merged files each start at 0, so only processes with the same number share a clock.
  uint32_t clock = 0;
};

/// What a process did to its memory while an event lasted, with all that ran inside it.
struct Usage {
  int64_t page_faults = 0;      ///< on any of the process's threads
  int64_t allocated_bytes = 0;  ///< of tensors, on the event's own thread; with `record --memory`
  auto operator<=>(const Usage&) const = default;
};

/// A process as the launcher saw it from outside. The counts are since its start.
struct Sample {
  uint32_t process = 0;
  int64_t time_ns = 0;  ///< on the events' clock; below 0 before the first event
  int64_t page_faults = 0, resident_bytes = 0;
  int64_t user_ns = 0, system_ns = 0;
  int64_t throttled_ns = 0;  ///< of its control group, by a CPU quota
};

struct Thread {
  uint32_t process = 0;
  std::optional<int64_t> tid;
};

/// Memory that an execution was given.
struct Buffer {
  /// oneDNN's DNNL_ARG_ numbers, and one for the input of any binary post-op.
  static constexpr uint16_t kSource = 1, kDestination = 17, kWeights = 33, kBias = 41,
                            kDiffSource = 129, kDiffDestination = 145, kDiffWeights = 161,
                            kDiffBias = 169, kMultipleSources = 1024, kPostOp = 0xFFFF;
  uint16_t argument = 0;
  uint64_t address = 0;

  std::string argument_name() const;
  auto operator<=>(const Buffer&) const = default;
};
using BufferSet = std::vector<Buffer>;

/// Calls of oneDNN's ukernels. They come once for each tile, so only their sums are kept.
struct UkernelCalls {
  int64_t calls = 0;
  double total_ms = 0;  ///< over all threads
};

/// Executions that were handed to an asynchronous thread pool. Their times are unknown, so they are
/// counted and are no events.
struct UntimedExecutions {
  int64_t calls = 0, reorder_calls = 0;
};

/// What every source fills and every analysis reads.
class Trace {
 public:
  Events events;
  std::deque<Descriptor> descriptors;
  std::vector<Label> labels;
  std::vector<BufferSet> buffer_sets{BufferSet{}};
  std::vector<Usage> usages{Usage{}};
  std::vector<Sample> samples;  ///< in order of time
  Activity activity;
  std::vector<Process> processes;
  std::vector<Thread> threads;
  Facts facts;
  std::vector<std::string> warnings;
  /// Without a clock, starts only give the order: each event begins where the last one ended.
  bool has_clock = true;
  /// False when the source would not have shown creations, so that none seen does not mean none.
  bool has_creations = true;
  /// Likewise for executions. Other profilers show ops, and at most the reorders among them.
  bool has_compute = true, has_reorders = true;
  std::optional<UkernelCalls> ukernels;  ///< empty if they were not counted
  UntimedExecutions untimed;
  /// A summary table has these in place of events.
  std::vector<Totals> totals;

  bool is_summary() const { return !totals.empty(); }
  /// These throw a message that says what `user` needs.
  void require_events(std::string_view user) const;
  void require_primitives(std::string_view user) const;
  void require_ops_or_primitives(std::string_view user) const;

  uint32_t intern_descriptor(std::string_view text);
  uint32_t intern_label(const Label& label);
  uint32_t intern_buffers(const BufferSet& buffers);
  uint32_t intern_usage(const Usage& usage);
  uint32_t add_process(Process process);
  uint32_t add_thread(Thread thread);

  const Descriptor& descriptor(uint32_t event) const { return descriptors[events.subject[event]]; }
  const Label& label(uint32_t event) const { return labels[events.subject[event]]; }
  uint32_t process_of(uint32_t event) const { return threads[events.thread[event]].process; }
  Framework framework_of(const Label& label) const {
    return label.framework != Framework::Other ? label.framework : facts.main_framework().framework;
  }
  /// Null if it was not measured for this event.
  const Usage* usage(uint32_t event) const {
    return events.usage_of(event) != 0 ? &usages[events.usage[event]] : nullptr;
  }
  bool has(EventKind kind) const;
  /// Whether it was recorded with `--shapes`.
  bool has_op_inputs() const;

  /// Orders the events and makes the first one start at 0.
  void finish();

 private:
  struct BufferSetHash {
    size_t operator()(const BufferSet& buffers) const;
  };
  std::unordered_map<std::string, uint32_t> descriptor_ids_;
  std::map<Label, uint32_t> label_ids_;
  std::map<Usage, uint32_t> usage_ids_;
  std::unordered_map<BufferSet, uint32_t, BufferSetHash> buffer_set_ids_;
};

/// One trace from the ranks of a job. Each keeps its own processes, and all start at 0.
Trace merge(std::vector<Trace> traces);

}  // namespace opscope
