#pragma once

#include "layouts/conversions.hpp"

namespace opscope {

/// Gives a cause to every conversion that is not of weights.
void explain_activations(const Trace& trace, const Nesting& nesting, const Steps& steps,
                         const Dataflow& flow, std::vector<Conversion>& all);

}  // namespace opscope
