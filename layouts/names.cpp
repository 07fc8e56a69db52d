#include "layouts/names.hpp"

namespace opscope {
namespace {

Naming weights_naming(const Descriptor& user) {
  const TensorDesc* weights = user.tensor("wei");
  const TensorDesc* source = user.source();
  if (user.kind == PrimitiveKind::Matmul || user.kind == PrimitiveKind::Rnn || weights == nullptr ||
      source == nullptr)
    return Naming::Letters;
  return weights->dims.size() > source->dims.size() ? Naming::GroupedWeights : Naming::Weights;
}

/// The sizes tell grouped weights from those of one more spatial axis only beside their kernel.
Naming naming_of(const Trace& trace, const Conversion& conversion) {
  if (conversion.role == Role::Unknown) return Naming::Letters;
  // Attention's axes are no image's.
  const TensorDesc* source = trace.descriptor(conversion.event).source();
  if (conversion.cause == Cause::Transpose && source != nullptr && source->dims.size() > 2 &&
      !is_blocked(*source))
    return Naming::Letters;
  const bool is_gradient =
      conversion.producer != kNone &&
      trace.descriptor(conversion.producer).propagation == Propagation::BackwardWeights;
  if (conversion.role != Role::Weights && !is_gradient) return Naming::Activation;
  const uint32_t user = is_gradient ? conversion.producer : conversion.consumer;
  if (user != kNone && !trace.descriptor(user).is_reorder)
    return weights_naming(trace.descriptor(user));
  return source != nullptr && source->dims.size() == 4 ? Naming::Weights : Naming::Letters;
}

}  // namespace

std::string familiar_name(const std::string& tag, Naming naming) {
  const auto layout = Layout::parse(tag);
  if (!layout || naming == Naming::Letters) return tag;
  if (layout->rank() == 1) return layout->spelled("x");
  std::string letters = naming == Naming::Activation ? "nc"
                        : naming == Naming::Weights  ? "oi"
                                                     : "goi";
  constexpr std::string_view kSpatial = "dhw";
  if (layout->rank() < letters.size() || layout->rank() > letters.size() + kSpatial.size())
    return tag;
  letters += kSpatial.substr(letters.size() + kSpatial.size() - layout->rank());
  return layout->spelled(letters);
}

std::string shown_name(const TensorDesc* tensor, const TensorDesc* other, Naming naming) {
  if (tensor == nullptr) return {};
  const bool retypes = other != nullptr && other->type != tensor->type;
  return familiar_name(tensor->layout(), naming) + (retypes ? " " + tensor->type.text : "");
}

std::pair<std::string, std::string> shown_names(const Trace& trace, const Conversion& conversion) {
  const Descriptor& reorder = trace.descriptor(conversion.event);
  const Naming naming = naming_of(trace, conversion);
  return {shown_name(reorder.source(), reorder.destination(), naming),
          shown_name(reorder.destination(), reorder.source(), naming)};
}

std::vector<Naming> namings_by_descriptor(const Trace& trace, const Conversions& conversions) {
  std::vector<Naming> namings;
  for (const Descriptor& d : trace.descriptors)
    namings.push_back(d.is_reorder ? Naming::Letters : Naming::Activation);
  std::vector<bool> is_named(namings.size());
  for (const Conversion& conversion : conversions.all) {
    if (conversion.role == Role::Unknown) continue;
    const uint32_t id = trace.events.subject[conversion.event];
    const Naming naming = naming_of(trace, conversion);
    namings[id] = !is_named[id] || namings[id] == naming ? naming : Naming::Letters;
    is_named[id] = true;
  }
  return namings;
}

std::string familiar_name(const Descriptor& primitive, const TensorDesc& tensor, Naming naming) {
  const bool is_weights = tensor.name.find("wei") != std::string::npos;
  return familiar_name(tensor.layout(), is_weights ? weights_naming(primitive) : naming);
}

}  // namespace opscope
