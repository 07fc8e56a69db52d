#pragma once

#include <optional>

#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/usage.hpp"

namespace opscope::capture {

constexpr size_t kLongestName = 4096;

/// What PyTorch calls a function is an operator only if it has a namespace, as in "aten::relu".
inline bool names_operator(std::string_view name) {
  return name.find("::") != std::string_view::npos && name.find(' ') == std::string_view::npos;
}

/// A verbose line, reduced to what the spool keeps.
struct SpooledLine {
  uint64_t text = 0;  ///< 0 for no line
  std::array<char, 16> tail{};
  int64_t end_ns = 0;
  uint8_t flags = 0;
};

/// What is known of a span beyond its name.
struct SpanDetails {
  Framework framework = Framework::Other;
  std::string_view inputs;  ///< an InputList's bytes
  std::string_view source;
};

/// One thread's events. Hooks only gather facts and hand them over here.
class Recorder {
 public:
  static void set_up_process();
  /// Null when this process is not being recorded.
  static Recorder* current() { return current_ != nullptr ? current_ : start(); }

  /// For a hook that many threads pass through with nothing to record.
  static Recorder* if_started() { return current_; }

  static void set_paused(bool paused);
  /// By the program, or since the window is not open.
  static bool is_paused();
  /// On any thread of this process.
  static bool has_called_a_model();

  /// `key` pairs a begin with its end, as PyTorch's ranges need not end in order.
  void begin(spool::SpanKind kind, std::string_view name, const void* key, uint64_t extra = 0,
             const SpanDetails& details = {});
  /// Ends the latest open span with this key, if any; `extra` is or-ed into its own.
  void end(const void* key, uint64_t extra = 0);
  /// Forgets a span that an exception left open.
  void abandon(const void* key);
  bool in_span() const { return depth_ > 0; }
  bool in_op() const { return depth_ > 0 && open_[depth_ - 1].is_in_op; }
  void mark_step();
  void note(spool::NoteKind kind, std::string_view key, std::string_view value);
  void note(spool::CaptureMethod method);
  void note(spool::Shortfall shortfall);
  /// With the process's surroundings.
  void note(Framework framework);
  /// The variables and CPUs that this process has.
  void note_surroundings();
  uint64_t intern(std::string_view text) { return writer_.intern(text); }

  /// For the execution or creation that is added next, if it was measured.
  void add_usage(const UsageCounts& usage);

  /// `record` is a verbose line from its component or operation on.
  SpooledLine prepare_line(std::string_view record, int64_t end_ns, uint8_t flags);
  enum class WhilePaused { Drop, Define, Keep };
  void add_line(const SpooledLine& line, WhilePaused while_paused, const void* primitive = nullptr,
                std::span<const uint64_t> buffers = {});
  void add_execution(const void* primitive, int64_t start_ns, int64_t end_ns,
                     std::span<const uint64_t> buffers);
  /// `description` is an interned text, as a creation's.
  void add_described_execution(uint64_t description, int64_t start_ns, int64_t end_ns);
  /// An execution that was handed to an asynchronous pool, and whose time is unknown.
  void add_submission(const void* primitive, int64_t at_ns);
  void add_creation(const void* primitive, std::string_view description, int64_t start_ns,
                    int64_t end_ns, spool::CacheVerdict verdict);
  void add_ukernel_call(int64_t duration_ns);
  void add_call_counts(spool::CallCountsRecord counts);

 private:
  struct OpenSpan {
    const void* key;
    int64_t start_ns;
    uint64_t name, extra;
    spool::SpanKind kind;
    Framework framework;
    bool recorded;
    bool is_in_op;  ///< or is one
    uint64_t inputs, source;
    UsageCounts usage_at_start;
  };

  static Recorder* start();
  static void stop(void* pointer);
  static void restart_after_fork();
  void drop_abandoned_ranges();
  void add_clock(int64_t time_ns);
  /// Takes the latest open span with this key off the stack.
  std::optional<OpenSpan> close(const void* key);

  __attribute__((tls_model("initial-exec"))) static inline thread_local Recorder* current_ =
      nullptr;

  SpoolWriter writer_;
  /// No later event on this thread can have started before this.
  int64_t earliest_ns_ = 0;
  size_t depth_ = 0;
  size_t too_deep_ = 0;
  std::array<OpenSpan, 512> open_{};
};

}  // namespace opscope::capture
