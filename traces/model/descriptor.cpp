#include "traces/model/descriptor.hpp"

#include <utility>

#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// oneDNN 0.x: "in:f32_nchw" or "fwei:OIhw8i8o".
TensorDesc parse_named_layout(std::string_view name, std::string_view layout) {
  TensorDesc tensor;
  if (name == "in" || name == "out") {
    tensor.name = name == "in" ? "src" : "dst";
    const size_t cut = layout.find('_');
    if (cut != std::string_view::npos) {
      tensor.type = parse_data_type(layout.substr(0, cut));
      layout.remove_prefix(cut + 1);
    }
  } else {
    tensor.name = name.starts_with('f') ? name.substr(1) : name;
  }
  const bool has_tag = layout != "blocked" && layout != "undef" && layout != "any" &&
                       !layout.starts_with("wino") && !layout.starts_with("rnn");
  tensor.format = has_tag ? "blocked" : layout;
  if (has_tag) tensor.tag = layout;
  return tensor;
}

/// Both names and types may hold underscores ("src_layer_f8_e4m3").
void split_name_and_type(std::string_view both, TensorDesc& tensor) {
  size_t cut = both.find('_');
  while (cut != std::string_view::npos &&
         parse_data_type(both.substr(cut + 1)) == DataType::Unknown) {
    cut = both.find('_', cut + 1);
  }
  if (cut == std::string_view::npos) cut = both.rfind('_');
  tensor.name = both.substr(0, cut);
  if (cut != std::string_view::npos) tensor.type = parse_data_type(both.substr(cut + 1));
}

TensorDesc parse_tensor(std::string_view text) {
  const auto parts = split(text, ':');
  if (parts.size() == 2) return parse_named_layout(parts[0], parts[1]);
  const auto part = [&](size_t i) { return i < parts.size() ? parts[i] : std::string_view(); };
  TensorDesc tensor;
  size_t next = 1;
  if (part(1).find_first_not_of("apo0") == std::string_view::npos) {
    split_name_and_type(parts[0], tensor);
  } else {
    tensor.name = parts[0];
    tensor.type = parse_data_type(part(next++));
  }
  tensor.was_any = contains(part(next), "a");
  tensor.is_view = contains(part(next++), "0");
  tensor.format = part(next++);
  if (tensor.format == "blocked") tensor.tag = part(next);
  if (tensor.format == "sparse") tensor.encoding = part(next);
  ++next;
  if (tensor.encoding == "grouped") {
    tensor.grouped_dimension = parse_integer(part(next++)).value_or(0);
    tensor.groups = parse_integer(part(next++)).value_or(0);
  }
  if (!part(next).starts_with('f')) tensor.strides = part(next++);
  tensor.is_view |= !tensor.strides.empty();
  for (; next < parts.size(); ++next) {
    if (!tensor.flags.empty()) tensor.flags += ':';
    tensor.flags += parts[next];
  }
  return tensor;
}

}  // namespace

std::string to_string(const Dims& dims) {
  std::string text;
  for (const int64_t size : dims) {
    if (!text.empty()) text += 'x';
    text += std::to_string(size);
  }
  return text;
}

std::optional<Dims> parse_dims(std::string_view text) {
  Dims dims;
  for (const std::string_view part : split(text, 'x')) {
    const auto size = parse_integer(part);
    if (!size || *size < 0) return std::nullopt;
    dims.push_back(*size);
  }
  return dims;
}

const TensorDesc* Descriptor::tensor(std::string_view name) const {
  for (const TensorDesc& candidate : tensors) {
    if (candidate.name == name) return &candidate;
  }
  return nullptr;
}

const TensorDesc* Descriptor::source() const {
  if (const TensorDesc* found = tensor("src")) return found;
  return tensors.empty() ? nullptr : &tensors.front();
}

const TensorDesc* Descriptor::destination() const {
  for (const char* name : {"dst", "data", "dst_layer"}) {
    if (const TensorDesc* found = tensor(name)) return found;
  }
  return nullptr;
}

std::optional<int64_t> Descriptor::size(std::string_view key) const {
  return lettered_size(shape, key);
}

std::optional<double> Descriptor::flops() const { return count_flops(*this); }

Descriptor parse_descriptor(std::string_view text) {
  auto fields = split(text, ',');
  fields.resize(8);
  Descriptor descriptor;
  descriptor.text = text;
  descriptor.engine = parse_engine(fields[0]);
  descriptor.kind = parse_primitive_kind(fields[1]);
  descriptor.impl = Implementation(fields[2]);
  // The "ref" of these calls optimised kernels: reorders for the first two, and GEMM for the last.
  if (descriptor.kind.is_any_of(PrimitiveKind::Concat, PrimitiveKind::Sum, PrimitiveKind::Rnn))
    descriptor.impl.is_reference = false;
  descriptor.propagation = parse_propagation(fields[3]);
  descriptor.attributes = Attributes(trim(fields[5]));
  descriptor.auxiliary = Auxiliary(trim(fields[6]));
  descriptor.shape = trim(fields[7]);
  descriptor.is_reorder = descriptor.kind == PrimitiveKind::Reorder;
  descriptor.is_backward = descriptor.propagation != Propagation::None && !descriptor.is_forward();
  for (const std::string_view word : split(fields[4], ' ')) {
    if (word.empty()) continue;
    TensorDesc tensor = parse_tensor(word);
    if (tensor.format != "undef" && tensor.type.text != "undef") {
      descriptor.tensors.push_back(std::move(tensor));
    }
  }
  assign_tensor_dims(descriptor);
  return descriptor;
}

}  // namespace opscope
