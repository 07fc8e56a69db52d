#pragma once

// Why each reorder happened. docs/advice.md gives the rules.

#include "layouts/conversion_ops.hpp"
#include "layouts/dataflow.hpp"
#include "traces/steps/steps.hpp"

namespace opscope {

struct Conversion : ReorderLinks {
  Role role = Role::Unknown;
  Cause cause = Cause::Unknown;
  /// The op or primitive that made it necessary; kNone if that left no event.
  uint32_t culprit = kNone;
  /// It could be done without. Only those in steady steps count as waste.
  bool is_avoidable = false;
};

struct Conversions {
  Conversions(const Trace& trace, const Nesting& nesting, const Steps& steps);

  std::vector<Conversion> all;  ///< in the order of events
  /// The conversions that a framework runs as ops of their own, in order. Some hold one of `all`.
  std::vector<ConversionOp> ops;
  /// The trace computes weight gradients, so its weights are not constant.
  bool is_training = false;

  /// Null unless the event is, or lies in, one of `ops`.
  const ConversionOp* op_around(const Nesting& nesting, uint32_t event) const;
};

/// The op's name, or the primitive's kind where there is no op.
std::string culprit_name(const Trace& trace, const Nesting& nesting, const Conversion& conversion);

}  // namespace opscope
