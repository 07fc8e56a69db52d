#pragma once

// What is known about a run, apart from its events.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/model/data_type.hpp"
#include "traces/model/framework.hpp"
#include "traces/support/secrets.hpp"

namespace opscope {

enum class Source : uint8_t { OtherProfiler, Recording, VerboseLog, OwnCsv };
enum class Runtime : uint8_t { Other, Sequential, OpenMp, Tbb, ThreadPool };
enum class Capture : uint8_t { Log, Interposed, Patched };
/// The runner's switches, as far as the analyses care.
enum class RunnerLayout : uint8_t { Fixed, Planned };
enum class RunnerCache : uint8_t { Kept, Cleared };

struct Version {
  int64_t major = 0, minor = 0;
  auto operator<=>(const Version&) const = default;
};

struct FrameworkRelease {
  Framework framework = Framework::Other;
  std::optional<Version> version;
};

/// What an instruction set offers.
struct Isa {
  bool is_x86 = false, has_avx = false, has_bf16 = false, has_f16 = false, has_amx = false;
  /// The most f32 operations that one instruction does.
  int flops_per_instruction = 0;
};

/// For a fact that is only shown.
struct Text {};
/// Likewise, but with its secrets masked on the way in, so that no file or report can have them.
struct CommandLine : Text {};

/// Each reads the words in which a trace, a log or the recorder gives a fact. False if it cannot.
bool parse_fact(std::string_view text, Text& value);
bool parse_fact(std::string_view text, int64_t& value);
bool parse_fact(std::string_view text, double& value);
bool parse_fact(std::string_view text, Source& value);
bool parse_fact(std::string_view text, FrameworkRelease& value);
bool parse_fact(std::string_view text, Version& value);
bool parse_fact(std::string_view text, Isa& value);
bool parse_fact(std::string_view text, DataType& value);
bool parse_fact(std::string_view text, Runtime& value);
bool parse_fact(std::string_view text, Capture& value);
bool parse_fact(std::string_view text, RunnerLayout& value);
bool parse_fact(std::string_view text, RunnerCache& value);

/// One fact, with its words. It can have several values: a job can hold several copies of oneDNN,
/// each with threads of its own.
template <typename Value = Text>
class Fact {
 public:
  /// Keeps a value that is new. False if the text is not one.
  bool add(std::string_view text) {
    constexpr size_t kMostValues = 256;
    std::string masked;
    if constexpr (std::is_same_v<Value, CommandLine>) text = masked = without_secrets(text);
    Value value{};
    if (!parse_fact(text, value)) return false;
    if (values_.size() < kMostValues && std::ranges::count(texts_, text) == 0) {
      values_.push_back(value);
      texts_.emplace_back(text);
    }
    return true;
  }
  void add(const Fact& other) {
    for (const std::string& text : other.texts_) add(text);
  }
  void set(std::string_view text) { (*this = {}).add(text); }

  explicit operator bool() const { return !values_.empty(); }
  const std::vector<Value>& all() const { return values_; }
  /// Empty if the fact is unknown, or differs within the job.
  std::optional<Value> only() const {
    return values_.size() == 1 ? std::optional(values_[0]) : std::nullopt;
  }
  /// Whether this is its only value.
  bool operator==(const Value& value) const { return only() == value; }
  /// The words of each of `all()`.
  const std::vector<std::string>& texts() const { return texts_; }
  /// For people: every value, joined by "; ".
  std::string text() const {
    std::string joined;
    for (const std::string& text : texts_) joined += (joined.empty() ? "" : "; ") + text;
    return joined;
  }

 private:
  std::vector<Value> values_;
  std::vector<std::string> texts_;
};

/// Names with their texts, in the order first set.
using NamedTexts = std::vector<std::pair<std::string, std::string>>;

struct Facts {
  Fact<Source> source;
  Fact<> file, date, cpu;
  Fact<CommandLine> command;
  Fact<int64_t> exit_status, cpus, clock_resolution_ns;
  Fact<int64_t> cpus_offered;  ///< to the program as it was started
  Fact<double> cpu_quota;      ///< a container's limit, in CPUs
  Fact<double> peak_rss_mb;    ///< of the largest process
  /// The roofline: f32 arithmetic and main memory, on all the CPUs.
  Fact<double> peak_gflop_per_s, peak_gb_per_s;
  Fact<double> denormal_slowdown;  ///< of that arithmetic, on denormal numbers
  Fact<double> page_fault_us;
  Fact<FrameworkRelease> framework;  ///< the main one first
  Fact<> python;                     ///< its version, if the model was run from it
  Fact<Version> onednn_version;
  Fact<Isa> isa;      ///< that oneDNN used
  Fact<Isa> cpu_isa;  ///< that the processor has
  Fact<Runtime> runtime;
  Fact<int64_t> threads;
  Fact<int64_t> framework_threads;  ///< for its own kernels
  /// Known if primitives were called inside an OpenMP region, where each runs on one thread.
  Fact<> called_in_region;
  Fact<Capture> capture;
  Fact<> linkage, capture_reason;
  Fact<DataType> precision;  ///< that the model was compiled for
  Fact<DataType> weights_type;
  Fact<int64_t> streams;  ///< how many requests it can run side by side
  /// Known if a framework's profiler kept so many events that the program's own peak is unknown.
  Fact<> peak_includes_profiler;
  Fact<> paused;  ///< known if the program ever paused the recording
  Fact<> cut;     ///< why the run did not finish
  Fact<> pair;    ///< equal for two runs that were made back to back

  // Of opscope's runner.
  Fact<> model, backend, weights, fuse, reference_ops, fallbacks, optimizer, learning_rate;
  Fact<RunnerLayout> layout;
  Fact<RunnerCache> cache;
  Fact<int64_t> warmup_steps;

  /// The environment variables that affect oneDNN.
  std::map<std::string, Fact<>, std::less<>> variables;
  /// What the program said with `opscope.note`. No analysis reads them.
  std::map<std::string, Fact<>, std::less<>> notes;

  /// The one whose ops took most of the time.
  FrameworkRelease main_framework() const {
    return framework ? framework.all().front() : FrameworkRelease();
  }
  /// oneDNN's setting `ONEDNN_<name>`, or `DNNL_<name>`; empty if neither is set.
  std::string onednn_setting(std::string_view name) const;

  /// Takes a fact by the key that files and JSON know it under; the text may join several values.
  /// What is no fact, or no value of it, becomes a note.
  void add(std::string_view key, std::string_view text);
  void add(const Facts& other);
  /// Takes every fact that `other` has in place of our own.
  void overwrite(const Facts& other);
  /// Those that are known, by key. Variables and notes are not among them.
  NamedTexts texts() const;
};

}  // namespace opscope
