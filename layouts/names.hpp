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

}  // namespace opscope
