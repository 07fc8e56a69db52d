#pragma once

#include "profiler/analysis/comparison/compare.hpp"
#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::tuning {

using remedies::Choice;
using remedies::Choices;

enum class Status : uint8_t {
  Kept,
  NoGain,
  ChangesOutput,
  Unchecked,
  Failed,
  NotApplicable,
  NotTried,
  Suggested
};
enum class Goal : uint8_t { Time, Memory };
/// What the times are of. Only the first release judged by a run's fast steps.
enum class Basis : uint8_t { Request, Step, WholeRun, FastStep };

/// The words of the stored file, and of CSV and JSON.
std::string_view status_name(Status status);

struct TriedRemedy {
  Choice choice;
  Status status = Status::NotTried;
  std::optional<double> speedup;  ///< with it, against the same without it
  std::optional<double> error;    ///< against the plain program
  std::optional<double> setup_ms, memory_mb;
  std::string reason;  ///< for its status, where the figures do not give it
};

/// What `tune` found.
struct Tuning {
  Facts facts;                                  ///< of the plain program
  std::map<std::string, std::string> versions;  ///< of its frameworks, by their Python modules
  std::vector<TriedRemedy> remedies;
  std::string remedy_file;
  Goal goal = Goal::Time;
  Basis basis = Basis::Request;

  Judgement gain;  ///< the plain program against all that was kept
  std::optional<double> median_speedup, throughput_speedup;
  std::optional<double> setup_ms, before_mb, after_mb;

  double tolerance = 0;
  std::optional<double> least_similarity;  ///< that the user asked for
  /// As they were found. The agreement is the share of labels, tokens and texts that were equal.
  std::optional<double> error, similarity, agreement;
  std::optional<int64_t> calls_compared;

  int64_t runs = 0;
  double seconds = 0;
  bool is_complete = true;  ///< else it ran out of time or room, or was interrupted
  bool is_interrupted = false;
  std::vector<std::string> warnings;

  Choices kept() const;
};

}  // namespace opscope::tuning
