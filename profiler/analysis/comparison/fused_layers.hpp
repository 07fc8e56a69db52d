#pragma once

#include "profiler/analysis/comparison/step_ops.hpp"

namespace opscope::comparison {

/// Layers that are apart in one run and a single kernel in the other. That kernel's time lands in
/// one of them, so only their sum can be compared.
class FusedLayers {
 public:
  FusedLayers(const std::vector<StepOp>& before, const std::vector<StepOp>& after);

  /// "conv1 + bn1" for either, as blocks of that depth; any other layer's own block.
  std::string name_of(const std::string& layer, size_t depth) const;

 private:
  void find(const std::vector<StepOp>& apart, const std::vector<StepOp>& fused);

  std::vector<std::vector<std::string>> groups_;
  std::map<std::string, size_t> group_of_;
};

}  // namespace opscope::comparison
