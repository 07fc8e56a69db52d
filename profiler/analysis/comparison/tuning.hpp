#pragma once

#include "profiler/analysis/comparison/compare.hpp"
#include "traces/model/layer_kind.hpp"

namespace opscope {

enum class RemedyStatus : uint8_t {
  Kept,
  NoGain,
  ChangesOutput,
  Unchecked,
  Failed,
  NotApplicable,
  NotTried
};

struct TriedRemedy {
  std::string id;
  int64_t amount = 0;
  RemedyStatus status = RemedyStatus::NotTried;
  /// Each is against the best before it, but for the error, which is against the plain program.
  std::optional<double> speedup, error, setup_ms, memory_mb;
  std::string reason;  ///< for its status, where the figures do not give it
};

/// What `tune` found.
struct Tuning {
  Facts facts;  ///< of the plain program
  LayerKind main_convolution = LayerKind::Unknown;
  std::map<std::string, std::string> versions;  ///< of its frameworks, by their Python modules
  std::vector<TriedRemedy> remedies;            ///< in the order tried

  /// The plain program against all that was kept. It has a test if fresh runs were made.
  Judgement gain;
  std::optional<Judgement> median_gain;  ///< where that one is of fast steps
  bool is_per_step = true;               ///< else its times are of whole runs
  std::optional<double> error, setup_ms, before_mb, after_mb;
  double tolerance = 0;

  size_t runs = 0, saved_pairs = 0;
  double seconds = 0;
  /// The traces, and the output of runs that failed: their paths by their names in its folder.
  std::map<std::string, std::string> files;
  bool is_complete = true;  ///< else it ran out of time or room, or was interrupted
  int interruption = 0;     ///< the signal that ended it early, or 0
  std::vector<std::string> warnings;
};

}  // namespace opscope
