#include "profiler/capture/tensorflow/trace_string.hpp"

#include <charconv>
#include <utility>

#include "profiler/capture/support.hpp"

namespace opscope::capture::tensorflow {
namespace {

DataType data_type_named(std::string_view name) {
  using enum DataType;
  static constexpr std::pair<std::string_view, DataType> kTypes[]{
      {"float", F32},  {"int32", S32},  {"int64", S64},    {"bfloat16", Bf16},
      {"half", F16},   {"double", F64}, {"bool", Boolean}, {"int16", S16},
      {"int8", S8},    {"uint8", U8},   {"qint8", S8},     {"quint8", U8},
      {"qint16", S16}, {"qint32", S32}, {"int4", S4},      {"uint4", U4}};
  for (const auto& [known, type] : kTypes) {
    if (name == known) return type;
  }
  return name.starts_with("float8_") ? Float8 : Unknown;
}

/// `tensor` is like "float[1,8]", or empty for a variable's handle.
void read_tensor(std::string_view tensor, InputList& inputs) {
  const DataType type = data_type_named(take_field(tensor, "["));
  if (!tensor.ends_with(']')) return inputs.add_without_sizes(type);
  tensor.remove_suffix(1);
  std::array<int64_t, 16> sizes{};
  size_t rank = 0;
  for (; !tensor.empty(); ++rank) {
    const std::string_view size = take_field(tensor);
    if (rank == sizes.size() ||
        std::from_chars(size.data(), size.data() + size.size(), sizes[rank]).ec != std::errc()) {
      return inputs.add_without_sizes(type);
    }
  }
  inputs.add(type, {sizes.data(), rank});
}

}  // namespace

OpDescription parse_trace_string(std::string_view text) {
  const std::string_view names = take_field(text, "#");
  const size_t colon = names.rfind(':');
  if (colon == std::string_view::npos) return {};
  OpDescription op{head(names, colon), rest(names, colon + 1), {}};
  if (take_field(text, "(") == "shape=") op.shapes = take_field(text, ")");
  return op;
}

void read_shapes(std::string_view shapes, InputList& inputs) {
  while (!shapes.empty()) read_tensor(take_field(shapes, ";"), inputs);
}

std::string_view plain_function_name(std::string_view name) {
  constexpr std::string_view kPrefix = "__inference_";
  if (!name.starts_with("__")) return name;
  if (const size_t last = name.find_last_not_of("0123456789"); name[last] == '_') {
    name = head(name, last);
  }
  return name.starts_with(kPrefix) ? rest(name, kPrefix.size()) : name;
}

}  // namespace opscope::capture::tensorflow
