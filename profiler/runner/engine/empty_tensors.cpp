#include "profiler/runner/engine/empty_tensors.hpp"

#include <algorithm>

namespace opscope::runner {
namespace {

/// A kernel reads nothing of an empty tensor, but may count offsets along its other axes.
SharedTensor stand_in_for(TensorType empty) {
  std::ranges::replace(empty.dims, 0, 1);
  return std::make_shared<Tensor>(std::move(empty));
}

}  // namespace

Kernel reference_kernel(const BoundOp& op, const std::vector<const TensorType*>& inputs,
                        const std::vector<TensorType>& outputs) {
  if (op.is_deferred) return op.reference();
  const auto is_empty = [](const TensorType& type) { return type.count() == 0; };
  if (!outputs.empty() && std::ranges::all_of(outputs, is_empty)) return [](const Io&) {};
  std::map<size_t, SharedTensor> stand_ins;
  for (size_t i = 0; i < inputs.size() && !op.ignores_input_values; ++i) {
    if (inputs[i] != nullptr && is_empty(*inputs[i])) stand_ins[i] = stand_in_for(*inputs[i]);
  }
  if (stand_ins.empty()) return op.reference();
  // Sized now, since a kernel allocates nothing when it runs.
  const auto patched = std::make_shared<Io>();
  patched->inputs.resize(inputs.size());
  patched->outputs.resize(outputs.size());
  return [kernel = op.reference(), stand_ins, patched](const Io& io) {
    *patched = io;
    for (const auto& [index, tensor] : stand_ins) patched->inputs[index] = tensor->data();
    kernel(*patched);
  };
}

}  // namespace opscope::runner
