#pragma once

// The longer pieces of Python that PyTorch's remedies print.

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies::pytorch {

Instructions channels_last(const Situation& situation);
Instructions pack_convolutions(const Situation& situation);
Instructions pack_linear_layers(const Situation& situation);
Instructions fold_batch_norm(const Situation& situation);
Instructions pad_inputs(const Situation& situation);

}  // namespace opscope::remedies::pytorch
