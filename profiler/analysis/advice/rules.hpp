#pragma once

#include <array>

#include "profiler/analysis/advice/inquiry.hpp"

namespace opscope::advice {

using Rule = std::optional<Finding>(Inquiry&);

Rule weights_reordered, weights_mispacked, layout_round_trips, op_breaks_layout, type_round_trips,
    slow_reorder;
Rule new_shapes, cache_evictions, repeated_creation;
Rule emulated_precision, reference_kernel, channel_padding, missed_fusion;
Rule thread_count, outside_onednn;

/// An event goes to the first rule that wants it.
inline constexpr std::array<std::pair<const char*, Rule*>, 15> kRules{{
    {"weights-reordered", weights_reordered},
    {"weights-mispacked", weights_mispacked},
    {"layout-round-trips", layout_round_trips},
    {"op-breaks-layout", op_breaks_layout},
    {"type-round-trips", type_round_trips},
    {"slow-reorder", slow_reorder},
    {"new-shapes", new_shapes},
    {"cache-evictions", cache_evictions},
    {"repeated-creation", repeated_creation},
    {"emulated-precision", emulated_precision},
    {"reference-kernel", reference_kernel},
    {"channel-padding", channel_padding},
    {"missed-fusion", missed_fusion},
    {"thread-count", thread_count},
    {"outside-onednn", outside_onednn},
}};

/// The fix in PyTorch for all that repeats work on constant weights.
std::string pytorch_freezing(const Trace& trace, bool helps_in_pytorch_1);

}  // namespace opscope::advice
