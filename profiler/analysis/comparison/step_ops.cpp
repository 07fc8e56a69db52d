#include "profiler/analysis/comparison/step_ops.hpp"

#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/model/problem_shape.hpp"

namespace opscope::comparison {

std::vector<StepOp> ops_of_one_step(const Profile& run) {
  constexpr size_t kMostOps = 100'000;
  const Trace& trace = run.trace;
  std::vector<StepOp> ops;
  for (const Totals& row : trace.totals)
    ops.push_back({.name = row.name, .meaning = meaning_of(row.name)});
  const Step* step = median_step(run);
  std::unordered_map<uint32_t, size_t> places;
  for (uint32_t event = 0; event < trace.events.size() && ops.size() < kMostOps; ++event) {
    const uint32_t op = run.nesting.op(event);
    if (op == kNone || (step != nullptr && run.steps.of(op) != step)) continue;
    if (op == event) {
      const uint32_t layer = run.nesting.layer_label(op);
      places[op] = ops.size();
      ops.push_back({trace.label(op).name, layer != kNone ? trace.labels[layer].layer : "", "",
                     trace.label(op).meaning});
      ops.back().block = parent_of(ops.back().layer);
      ops.back().meaning.is_fusible |= suggests_fusible_op(ops.back().name);
    } else if (trace.events.kind[event] == EventKind::Execution &&
               !trace.descriptor(event).is_reorder) {
      const Descriptor& kernel = trace.descriptor(event);
      StepOp& own = ops[places.at(op)];
      // A step's batch and image can vary, and the weights' sizes cannot.
      const TensorDesc* sized =
          kernel.tensor("wei") != nullptr ? kernel.tensor("wei") : kernel.destination();
      if (sized != nullptr && !sized->dims.empty())
        own.shape = std::to_string(element_count(sized->dims));
      own.fusions += kernel.attributes.post_ops.size() +
                     (kernel.is_convolution() && kernel.tensor("bia") != nullptr ? 1 : 0);
    }
  }
  return ops;
}

}  // namespace opscope::comparison
