#pragma once

#include "profiler/analysis/common/profile.hpp"

namespace opscope::comparison {

/// Two runs whose steps are not the same unit of work, such as a request and a token.
struct StepMismatch {
  uint32_t first_steps = 0, second_steps = 0;
  /// How many times as often the larger step runs the ops and primitives that both have.
  double work_factor = 1;
  bool is_in_size = false;  ///< it runs them as often, and the factor is that of their sizes
};

/// Of a model's mean call.
struct InputSize {
  double batch = 0, tokens = 0;  ///< tokens in a row, and 0 if it is no text
};
std::optional<InputSize> mean_input(const Trace& trace);

/// Holds every run against the first. All must have steady steps.
std::optional<StepMismatch> find_step_mismatch(const std::vector<const Profile*>& runs);

/// One run has far fewer and far longer steps, and nothing shows whether their batches are larger.
bool may_differ_in_batch(const Profile& first, const Profile& second);

}  // namespace opscope::comparison
