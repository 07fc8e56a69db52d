#pragma once

// What the frameworks' op names mean. Other code asks for an op's class, and never for its name.

#include "traces/model/trace.hpp"

namespace opscope {

/// One framework's knowledge: the meaning of a name, or nothing if the name is not its own.
using OpDictionary = std::optional<OpMeaning>(std::string_view name);

OpMeaning meaning_of(std::string_view op_name);
/// Fills in the meaning of every label.
void classify_ops(Trace& trace);

/// Without its framework's prefix, for where room is short.
std::string_view short_op_name(std::string_view name);
/// A guess from the parts of a name, which may be that of an op, a layer or a primitive of any
/// framework.
bool suggests_fusible_op(std::string_view name);

}  // namespace opscope
