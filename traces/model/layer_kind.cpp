#include "traces/model/layer_kind.hpp"

namespace opscope {

LayerKind layer_kind(const Descriptor& primitive) {
  if (primitive.kind.is_any_of(PrimitiveKind::InnerProduct, PrimitiveKind::Matmul))
    return LayerKind::Linear;
  if (primitive.kind == PrimitiveKind::Rnn) return LayerKind::Recurrent;
  if (primitive.kind == PrimitiveKind::Deconvolution) return LayerKind::Deconvolution;
  if (primitive.kind != PrimitiveKind::Convolution) return LayerKind::Unknown;
  if (primitive.size("id")) return LayerKind::Convolution3d;
  // PyTorch hands a 1-D convolution to oneDNN as an image of one row.
  const bool is_one_row = primitive.size("ih").value_or(1) == 1 &&
                          primitive.size("kh").value_or(1) == 1 &&
                          primitive.size("iw").value_or(1) > 1;
  return is_one_row ? LayerKind::Convolution1d : LayerKind::Convolution2d;
}

}  // namespace opscope
