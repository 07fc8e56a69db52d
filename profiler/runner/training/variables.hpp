#pragma once

#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/settings.hpp"

namespace opscope::runner {

/// A weight that training changes, or a running statistic.
struct Variable {
  std::shared_ptr<Tensor> value;
  bool is_trained = true;
  /// The optimizer's running means of the gradient and of its square, and its count of updates.
  std::vector<float> first_moment, second_moment;
  int64_t updates = 0;
};

/// By name, and shared by the graphs of all input shapes.
using Variables = std::map<std::string, Variable>;

/// Makes variables of the constants that gradients can reach, and of running statistics.
void adopt_variables(BoundGraph& graph, Variables& variables);

/// Its one input is the variable's gradient.
Kernel update_kernel(const Optimizer& optimizer, Variable& variable);
/// Its inputs are a batch's mean and variance.
Kernel running_statistics_kernel(float momentum, Variable& mean, Variable& variance);

}  // namespace opscope::runner
