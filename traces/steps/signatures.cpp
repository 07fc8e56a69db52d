#include "traces/steps/signatures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

uint64_t hashed(const std::string& text) { return std::hash<std::string>()(text); }

std::string lettered_features(const Descriptor& d) {
  return fmt::format("{} {} {} {} {}", d.size("g").value_or(1), d.size("ic").value_or(0),
                     d.size("oc").value_or(0), to_string(spatial_sizes(d.shape, 'k')),
                     to_string(spatial_sizes(d.shape, 's')));
}

std::string feature_sizes(const Descriptor& d) {
  if (d.size("ic")) return lettered_features(d);
  if (d.kind == PrimitiveKind::Rnn)
    return fmt::format("{} {}", d.size("slc").value_or(0), d.size("dhc").value_or(0));
  if (const TensorDesc* weights = d.tensor("wei");
      weights != nullptr && weights->dims.size() >= 2) {
    // A batched second input is an activation, as in attention, and follows the sequence length.
    const Dims& dims = weights->dims;
    const bool batched = element_count({dims.begin(), dims.end() - 2}) > 1;
    return batched ? "" : to_string({dims.end() - 2, dims.end()});
  }
  const TensorDesc* source = d.source();
  const size_t rank = source != nullptr ? source->dims.size() : 0;
  const bool has_channels =
      rank >= 4 ||
      (rank == 2 && !d.kind.is_any_of(PrimitiveKind::Softmax, PrimitiveKind::LogSoftmax));
  return has_channels ? std::to_string(source->dims[1]) : "";
}

Significance op_significance(OpClass op_class) {
  switch (op_class) {
    case OpClass::Bookkeeping: return Significance::Incidental;
    case OpClass::Utility:
    case OpClass::InputSetup:
    case OpClass::LayoutConversion:
    case OpClass::Transposition:
    case OpClass::LayoutExit: return Significance::Auxiliary;
    default: return Significance::Structural;
  }
}

}  // namespace

Signatures::Signatures(const Trace& trace) : trace_(&trace) {
  for (const Descriptor& d : trace.descriptors) {
    if (d.is_reorder) {
      std::string layouts;
      for (const TensorDesc& tensor : d.tensors)
        layouts += tensor.type.text + tensor.layout() + ' ';
      const uint64_t loose = hashed(layouts);
      descriptors_.push_back({{hashed(d.text), loose, loose, loose}, Significance::Auxiliary});
      continue;
    }
    const std::string kind = fmt::format("{} {} {} ", d.kind.text,
                                         d.is_backward ? d.propagation.text : "", d.auxiliary.text);
    const uint64_t features = hashed(kind + feature_sizes(d));
    const uint64_t kinds = d.is_convolution() ? features : hashed(d.kind.text);
    descriptors_.push_back({{hashed(kind + d.shape), features, kinds, kinds},
                            d.is_ukernel() ? Significance::Incidental : Significance::Structural});
  }
  for (const Label& label : trace.labels) {
    const uint64_t name = hashed(label.name + '\n' + label.layer);
    labels_.push_back({{name, name, name, name}, op_significance(label.op_class())});
  }
}

}  // namespace opscope
