#pragma once

#include "layouts/conversions.hpp"
#include "layouts/layout.hpp"

namespace opscope {

enum class Naming : uint8_t { Letters, Activation, Weights, GroupedWeights };

/// "aBcd8b" is "nChw8c" for an activation, and "ABcd8b8a" is "OIhw8i8o" for weights.
/// A tag that has no such name comes back as it is.
std::string familiar_name(const std::string& tag, Naming naming);

/// The familiar name, with the data type if `other` has a different one.
std::string shown_name(const TensorDesc* tensor, const TensorDesc* other, Naming naming);
/// Of a conversion's input and output.
std::pair<std::string, std::string> shown_names(const Trace& trace, const Conversion& conversion);

/// By descriptor: how its tensors other than weights are named. A reorder alone does not tell
/// weights from activations, so it is named as its conversions are, where they agree.
std::vector<Naming> namings_by_descriptor(const Trace& trace, const Conversions& conversions);
/// Of one of a primitive's tensors, given the primitive's entry in that list.
std::string familiar_name(const Descriptor& primitive, const TensorDesc& tensor, Naming naming);

}  // namespace opscope
