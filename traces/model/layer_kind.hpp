#pragma once

#include "traces/model/descriptor.hpp"

namespace opscope {

/// The layers with weights, as far as their fixes differ.
enum class LayerKind : uint8_t {
  Unknown,
  Linear,
  Convolution1d,
  Convolution2d,
  Convolution3d,
  Deconvolution,
  Recurrent
};

/// The kind of layer that a primitive computes.
LayerKind layer_kind(const Descriptor& primitive);

inline bool is_convolution(LayerKind layer) {
  return layer >= LayerKind::Convolution1d && layer <= LayerKind::Convolution3d;
}

}  // namespace opscope
