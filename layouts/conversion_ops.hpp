#pragma once

// Ops that do nothing but convert a tensor, with the ops on either side and the cause. This needs
// no primitive, so it also serves a framework that has no oneDNN, and an imported profile.

#include "layouts/cause.hpp"
#include "traces/steps/steps.hpp"

namespace opscope {

/// All of these numbers are events, and kNone where there is none.
struct ConversionOp {
  uint32_t op = 0;
  uint32_t reorder = kNone;  ///< inside it, if oneDNN described one
  uint32_t producer = kNone, consumer = kNone;
  uint32_t culprit = kNone;  ///< the op that cannot take its neighbours' layout
  Cause cause = Cause::Unknown;
  /// The framework names its neighbours. Otherwise they come from order and sizes.
  bool is_exact = false;
};

std::vector<ConversionOp> find_conversion_ops(const Trace& trace, const Nesting& nesting,
                                              const Steps& steps);

}  // namespace opscope
