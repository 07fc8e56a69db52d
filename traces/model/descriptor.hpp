#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/model/descriptor_fields.hpp"

namespace opscope {

/// Sizes in logical order, whatever the layout. Empty when unknown.
using Dims = std::vector<int64_t>;

std::string to_string(const Dims& dims);
/// Reads "1x3x224x224".
std::optional<Dims> parse_dims(std::string_view text);

/// One argument of a primitive.
struct TensorDesc {
  std::string name;      ///< "src", "wei", "diff_dst"...
  Named<DataType> type;  ///< its text is empty where oneDNN 0.x leaves it out
  std::string format;    ///< "blocked" (plain layouts too), "any", "wino"...
  std::string tag;       ///< "aBcd8b", or a 0.x name such as "nChw8c"
  std::string strides;
  std::string flags;
  bool is_view = false;  ///< starts at an offset, or is not dense
  Dims dims;
  bool was_any = false;  ///< the program let oneDNN choose the layout; shown from 3.2
  std::string encoding;  ///< of a sparse tensor: "csr", "coo", "packed" or "grouped"
  /// A grouped tensor is dense, and one dimension is shared out among this many groups.
  int64_t groups = 0, grouped_dimension = 0;

  /// The tag where there is one, else the opaque format's name.
  const std::string& layout() const { return tag.empty() ? format : tag; }
};

/// An implementation that oneDNN tried before the one it chose.
struct Refusal {
  std::string impl;  ///< empty where oneDNN does not name it
  std::string reason;
  bool operator==(const Refusal&) const = default;
};

/// What oneDNN says about a primitive, parsed once and shared by all of its events.
struct Descriptor {
  /// "engine,kind,impl,propagation,tensors,attributes,auxiliary,shape"
  std::string text;
  Named<Engine> engine;
  Named<PrimitiveKind> kind;
  Implementation impl;
  Named<Propagation> propagation;
  Attributes attributes;
  Auxiliary auxiliary;
  std::string shape;
  std::vector<TensorDesc> tensors;  ///< absent arguments are left out
  std::vector<Refusal> refusals;
  bool is_reorder = false;
  bool is_backward = false;

  bool is_convolution() const {
    return kind.is_any_of(PrimitiveKind::Convolution, PrimitiveKind::Deconvolution);
  }
  bool is_ukernel() const {
    return kind.is_any_of(PrimitiveKind::UkernelProduct, PrimitiveKind::UkernelPacking);
  }
  bool is_matmul() const { return kind.is_any_of(PrimitiveKind::Matmul, PrimitiveKind::GemmCall); }
  bool is_product() const { return is_matmul() || kind == PrimitiveKind::InnerProduct; }
  bool is_forward() const {
    return propagation.is_any_of(Propagation::ForwardTraining, Propagation::ForwardInference);
  }
  const TensorDesc* tensor(std::string_view name) const;
  /// The main input and output, under whichever names this kind and version uses.
  const TensorDesc* source() const;
  const TensorDesc* destination() const;
  /// A number from a lettered shape: size("ic") is 3 for "mb1_ic3oc64".
  std::optional<int64_t> size(std::string_view key) const;
  /// Two per multiply-add. Unknown for kinds that are bound by memory.
  std::optional<double> flops() const;
};

/// Never fails: whatever cannot be understood stays empty.
Descriptor parse_descriptor(std::string_view text);

}  // namespace opscope
