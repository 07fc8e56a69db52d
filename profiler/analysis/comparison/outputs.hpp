#pragma once

// Whether two runs' models gave the same outputs on the same inputs. docs/tuning.md has the method.

#include <cstdint>
#include <string>

namespace opscope::comparison {

struct OutputCheck {
  enum class Outcome : uint8_t { Same, Different, NoOutputs, OtherInputs };
  Outcome outcome = Outcome::NoOutputs;
  /// The largest difference in any tensor, over that tensor's largest value. It is 1 or more where
  /// shapes or whole numbers differ.
  double error = 0;
};

/// Each folder has MODEL/CALL/inputs and MODEL/CALL/outputs, with a .npy file for each tensor.
OutputCheck compare_outputs(const std::string& reference, const std::string& other,
                            double tolerance);

}  // namespace opscope::comparison
