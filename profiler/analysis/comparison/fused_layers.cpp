#include "profiler/analysis/comparison/fused_layers.hpp"

#include <algorithm>

#include "profiler/analysis/common/blocks.hpp"
#include "traces/support/text.hpp"

namespace opscope::comparison {
namespace {

struct LayerWork {
  int64_t kernels = 0;  ///< convolutions and products, which others are fused into
  int64_t fusible = 0;
  size_t fusions = 0;
};

bool takes_in_others(const StepOp& op) {
  return op.meaning.op_class == OpClass::Convolution || op.meaning.op_class == OpClass::Product;
}

std::map<std::string, LayerWork> work_by_layer(const std::vector<StepOp>& ops) {
  std::map<std::string, LayerWork> work;
  for (const StepOp& op : ops) {
    LayerWork& own = work[op.layer];
    own.kernels += takes_in_others(op) ? 1 : 0;
    own.fusible += op.meaning.is_fusible ? 1 : 0;
    own.fusions += op.fusions;
  }
  return work;
}

}  // namespace

FusedLayers::FusedLayers(const std::vector<StepOp>& before, const std::vector<StepOp>& after) {
  find(before, after);
  find(after, before);
}

void FusedLayers::find(const std::vector<StepOp>& apart, const std::vector<StepOp>& fused) {
  auto was = work_by_layer(apart), is = work_by_layer(fused);
  for (auto op = apart.begin(); op != apart.end(); ++op) {
    if (!takes_in_others(*op) || op->layer.empty() || group_of_.contains(op->layer)) continue;
    const LayerWork &host_was = was[op->layer], &host_is = is[op->layer];
    const bool has_moved = host_is.kernels < host_was.kernels;
    bool has_evidence = host_is.fusions > host_was.fusions;
    std::vector<std::string> group{op->layer};
    for (auto next = op + 1; next != apart.end() && !takes_in_others(*next); ++next) {
      if (!next->meaning.is_fusible) {
        if (next->meaning.op_class == OpClass::Utility ||
            next->meaning.op_class == OpClass::Bookkeeping)
          continue;
        break;
      }
      const LayerWork &guest_was = was[next->layer], &guest_is = is[next->layer];
      if (next->layer.empty() || guest_is.fusible >= guest_was.fusible ||
          group_of_.contains(next->layer))
        break;
      // A folded normalization may run on another library's kernel, which shows no bias.
      has_evidence |= has_moved ? guest_is.kernels > guest_was.kernels
                                : next->meaning.op_class == OpClass::BatchNormalization;
      if (std::ranges::count(group, next->layer) == 0) group.push_back(next->layer);
    }
    if (!has_evidence || group.size() < 2) continue;
    for (const std::string& layer : group) group_of_[layer] = groups_.size();
    groups_.push_back(std::move(group));
  }
}

std::string FusedLayers::name_of(const std::string& layer, size_t depth) const {
  const auto found = group_of_.find(layer);
  if (found == group_of_.end()) return block_of(layer, depth);
  std::vector<std::string> blocks;
  for (const std::string& member : groups_[found->second]) {
    if (const std::string block = block_of(member, depth); std::ranges::count(blocks, block) == 0)
      blocks.push_back(block);
  }
  return join(blocks, " + ");
}

}  // namespace opscope::comparison
