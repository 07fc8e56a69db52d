#include "profiler/remedies/catalogue/workload.hpp"

namespace opscope::remedies {

Workload::Workload(const Trace& trace)
    : facts(trace.facts),
      uses_onednn(trace.has(EventKind::Execution)),
      is_one_process(trace.processes.size() == 1),
      cache_misses(std::ranges::count(trace.events.cache, CacheState::Miss)) {
  for (const Label& label : trace.labels) {
    is_training |= label.backward || label.op_class() == OpClass::GradientAccumulation;
    has_convolutions |= label.op_class() == OpClass::Convolution;
    has_batch_norm |= label.op_class() == OpClass::BatchNormalization;
    has_products |= label.op_class() == OpClass::Product;
    has_conversion_nodes |= label.op_class() == OpClass::LayoutConversion;
    builds_input_pipelines |= label.op_class() == OpClass::InputSetup;
  }
  const auto& kinds = trace.events.kind;
  has_varying_shapes =
      std::count(kinds.begin() + std::ssize(kinds) / 4, kinds.end(), EventKind::Creation) > 0;
  for (const Descriptor& descriptor : trace.descriptors) is_training |= descriptor.is_backward;
}

}  // namespace opscope::remedies
