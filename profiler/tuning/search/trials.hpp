#pragma once

// All that the search knows of the program. A *way* is a set of remedies.

#include <set>

#include "profiler/tuning/result/tuning.hpp"
#include "profiler/tuning/search/estimate.hpp"

namespace opscope::tuning {

constexpr int64_t kFewestSimilarCalls = 8;

/// A way's outputs, against those of the plain program's first run.
struct OutputCheck {
  enum class Outcome : uint8_t { NothingCompared, Same, TooFew, Unseen, OtherInputs, Different };
  Outcome outcome = Outcome::NothingCompared;
  /// The largest difference, over its tensor's largest value. It is 1 where shapes or whole numbers
  /// differ.
  double error = 0;
  /// Of the worst row, and the share of labels, tokens and texts that are equal.
  std::optional<double> similarity, agreement;
  int64_t calls = 0;  ///< that were compared, and on which a remedy acted
};

struct WayReport {
  std::set<std::string> acted;
  OutputCheck outputs;
};

/// One start of the program.
struct Run {
  enum class Outcome : uint8_t {
    Done,
    Failed,
    OutOfBudget,
    CompiledTooLong,
    Interrupted,
    OutOfDisk
  };
  Outcome outcome = Outcome::Done;
  std::string failure;
  size_t failing_way = 0;  ///< that was on at the time

  std::vector<WayReport> ways;
  std::map<std::string, std::string> reasons;  ///< why remedies stepped aside, by their ids
  /// For each approximate remedy, how dissimilar each layer's result was.
  std::map<std::string, std::map<std::string, double>> layer_errors;

  std::vector<Timing> timings;  ///< of a race
  /// Of a run with one way. `cost_ms` decides: it is the mean, but for a server it counts
  /// throughput too.
  double cost_ms = 0, mean_ms = 0, median_ms = 0;
  std::optional<double> busy_ms;  ///< for each of a server's requests
  double setup_ms = 0;
  std::optional<double> peak_mb;
};

class Trials {
 public:
  virtual ~Trials() = default;

  /// The ways take turns within one run. Where the turns are few, the first ways get them.
  virtual Run race(const std::vector<Choices>& ways) = 0;
  /// As `apply` would run it.
  virtual Run run(const Choices& way) = 0;

  /// Whether the budget has room for so many more runs.
  virtual bool affords(size_t runs) const = 0;
  virtual size_t count() const = 0;
  /// Stores what the last run printed. Gives the file's name for the user, unless it printed
  /// nothing.
  virtual std::string keep_output(const std::string& name) = 0;
};

}  // namespace opscope::tuning
