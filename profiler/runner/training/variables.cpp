#include "profiler/runner/training/variables.hpp"

#include <cmath>

#include "profiler/runner/ops/loops.hpp"

namespace opscope::runner {
namespace {

/// A dead unit's moments decay into denormal numbers, which are many times slower.
float flushed(float value) { return std::abs(value) < 1e-30F ? 0 : value; }

Kernel sgd_kernel(const Optimizer& optimizer, Variable& variable) {
  return [=, &variable,
          loop = StridedLoop<1>({variable.value->type.count()}, {Dims{1}})](const Io& io) {
    loop.run([&](auto at, int64_t length, auto /*steps*/) {
      const float* gradient = io.in(0) + at[0];
      float* velocity = &variable.first_moment[at[0]];
      float* weights = &variable.value->floats[at[0]];
      const float momentum = optimizer.momentum, rate = optimizer.rate;
      for (int64_t i = 0; i < length; ++i) {
        velocity[i] = flushed(momentum * velocity[i] + gradient[i]);
        weights[i] -= rate * velocity[i];
      }
    });
  };
}

Kernel adam_kernel(const Optimizer& optimizer, Variable& variable) {
  constexpr double kBeta1 = 0.9, kBeta2 = 0.999;
  constexpr float kEpsilon = 1e-8F;
  return [=, &variable,
          loop = StridedLoop<1>({variable.value->type.count()}, {Dims{1}})](const Io& io) {
    const auto updates = static_cast<double>(++variable.updates);
    const auto rate = static_cast<float>(optimizer.rate / (1 - std::pow(kBeta1, updates)));
    const auto unbias = static_cast<float>(1 / (1 - std::pow(kBeta2, updates)));
    loop.run([&, rate, unbias](auto at, int64_t length, auto /*steps*/) {
      const float* gradient = io.in(0) + at[0];
      float* first = &variable.first_moment[at[0]];
      float* second = &variable.second_moment[at[0]];
      float* weights = &variable.value->floats[at[0]];
#pragma omp simd
      for (int64_t i = 0; i < length; ++i) {
        const float g = gradient[i];
        first[i] = flushed(first[i] + static_cast<float>(1 - kBeta1) * (g - first[i]));
        second[i] = flushed(second[i] + static_cast<float>(1 - kBeta2) * (g * g - second[i]));
        weights[i] -= rate * first[i] / (std::sqrt(second[i] * unbias) + kEpsilon);
      }
    });
  };
}

/// An exporter merges equal constants, such as a fresh normalization's scale and running variance.
void separate_running_statistics(BoundGraph& graph) {
  const auto readers = graph.readers();
  for (BoundNode& node : graph.nodes) {
    if (!node.op.momentum) continue;
    for (const auto& [input, what] :
         {std::pair(3, ".running_mean"), std::pair(4, ".running_var")}) {
      ValueId& id = node.inputs[input];
      if (readers[id].size() == 1 || !graph.values[id].is_constant) continue;
      id = graph.add_constant(graph.values[id].data);
      graph.values[id].name = graph.values[node.outputs[0]].name + what;
    }
  }
}

}  // namespace

void adopt_variables(BoundGraph& graph, Variables& variables) {
  separate_running_statistics(graph);
  const auto adopt = [&](ValueId id, bool is_trained) {
    KnownValue& value = graph.values[id];
    if (!value.is_constant || !value.type.is_float()) return;
    Variable& variable = variables[value.name];
    if (!variable.value) {
      require_memory(static_cast<double>(value.type.bytes()), "the trained weights");
      variable = {std::make_shared<Tensor>(*value.data), is_trained};
    }
    if (variable.value->type.dims != value.type.dims)
      throw Error("'{}' would be trained, and its shape depends on the input's", value.name);
    value = {value.type, variable.value, false, value.name, true};
  };
  for (const BoundNode& node : graph.nodes) {
    for (const Gradient& gradient : node.op.gradients) {
      for (const size_t input : gradient.of) adopt(node.inputs[input], true);
    }
    if (!node.op.momentum) continue;
    adopt(node.inputs[3], false);
    adopt(node.inputs[4], false);
  }
}

Kernel update_kernel(const Optimizer& optimizer, Variable& variable) {
  const bool is_adam = optimizer.kind == Optimizer::Kind::Adam;
  require_memory(2 * static_cast<double>(variable.value->type.bytes()), "the optimizer's state");
  variable.first_moment.resize(variable.value->floats.size());
  if (is_adam) variable.second_moment.resize(variable.value->floats.size());
  return is_adam ? adam_kernel(optimizer, variable) : sgd_kernel(optimizer, variable);
}

Kernel running_statistics_kernel(float momentum, Variable& mean, Variable& variance) {
  return [momentum, running = std::array{mean.value, variance.value}](const Io& io) {
    for (size_t which = 0; which < running.size(); ++which) {
      std::vector<float>& values = running[which]->floats;
      for (size_t c = 0; c < values.size(); ++c)
        values[c] = momentum * values[c] + (1 - momentum) * io.in(which)[c];
    }
  };
}

}  // namespace opscope::runner
