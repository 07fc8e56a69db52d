#include <algorithm>

#include "traces/frameworks/op_work.hpp"
#include "traces/model/problem_shape.hpp"

namespace opscope {
namespace {

/// A result's elements, and the multiply-adds behind them all.
struct Arithmetic {
  double result_elements = 0;
  std::optional<double> multiply_adds;
};

double size_from_end(const Dims& dims, size_t place) {
  return place <= dims.size() ? static_cast<double>(dims[dims.size() - place]) : 1;
}

/// By NumPy's rules: leading sizes broadcast, and a vector is a matrix of one row or column.
std::optional<Arithmetic> matrix_product(const Dims& left, const Dims& right) {
  if (left.empty() || right.empty()) return std::nullopt;
  double elements = size_from_end(left, 2) * (right.size() > 1 ? size_from_end(right, 1) : 1);
  for (size_t place = 3; place <= std::max(left.size(), right.size()); ++place) {
    const double size = size_from_end(left, place);
    elements *= size != 1 ? size : size_from_end(right, place);
  }
  return Arithmetic{elements, elements * size_from_end(left, 1)};
}

/// Masks are ignored, so causal attention counts in full.
std::optional<Arithmetic> attention(const Dims& query, const Dims& key, const Dims& value) {
  if (query.size() < 2 || query.back() == 0) return std::nullopt;
  const double queries = element_count(query) / size_from_end(query, 1);
  return Arithmetic{
      queries * size_from_end(value, 1),
      queries * size_from_end(key, 2) * (size_from_end(query, 1) + size_from_end(value, 1))};
}

bool keeps_its_inputs_size(const Label& op) {
  const std::vector<OpInput>& in = op.inputs.tensors;
  const OpClass kind = op.op_class();
  const bool is_one_pass = op.meaning.is_fusible || kind == OpClass::Softmax ||
                           op.name == "aten::layer_norm" || op.name == "aten::mul";
  return is_one_pass && std::ranges::all_of(in, [&](const OpInput& other) {
           return other.dims == in[0].dims || (other.dims.size() <= 1 && in[0].dims.size() > 1);
         });
}

std::optional<Arithmetic> arithmetic_of(const Label& op) {
  const std::vector<OpInput>& in = op.inputs.tensors;
  if (in.empty() || !std::ranges::all_of(in, &OpInput::has_sizes)) return std::nullopt;
  if (op.name.starts_with("aten::") && keeps_its_inputs_size(op))
    return Arithmetic{element_count(in[0].dims)};
  if (in.size() < 2) return std::nullopt;
  const std::string_view name = op.name;
  if (name == "aten::linear" || name == "mkldnn::_linear_pointwise")
    return matrix_product(in[0].dims, Dims(in[1].dims.rbegin(), in[1].dims.rend()));
  if (name == "aten::mm" || name == "aten::bmm" || name == "aten::matmul")
    return matrix_product(in[0].dims, in[1].dims);
  if (name == "aten::convolution" && !op.inputs.result.empty() && !in[1].dims.empty()) {
    const double elements = element_count(op.inputs.result);
    const Dims one_filter(in[1].dims.begin() + 1, in[1].dims.end());
    return Arithmetic{elements, elements * element_count(one_filter)};
  }
  if (in.size() < 3) return std::nullopt;
  if (name == "aten::addmm" || name == "aten::baddbmm")
    return matrix_product(in[1].dims, in[2].dims);
  if (name == "aten::scaled_dot_product_attention")
    return attention(in[0].dims, in[1].dims, in[2].dims);
  return std::nullopt;
}

}  // namespace

std::optional<OpWork> work_of(const Label& op) {
  const auto arithmetic = arithmetic_of(op);
  if (!arithmetic) return std::nullopt;
  OpWork work{.type = op.inputs.tensors[0].type};
  if (arithmetic->multiply_adds) work.flops = 2 * *arithmetic->multiply_adds;
  double bytes = arithmetic->result_elements * type_size(op.inputs.tensors[0].type).value_or(0);
  for (const OpInput& input : op.inputs.tensors) {
    const auto element_bytes = type_size(input.type);
    if (!element_bytes) return work;
    bytes += element_count(input.dims) * *element_bytes;
  }
  work.bytes = bytes;
  return work;
}

std::optional<TensorCopy> copy_of(const Label& op) {
  const std::vector<OpInput>& in = op.inputs.tensors;
  if (in.size() != 2 || op.name != "aten::copy_") return std::nullopt;
  return TensorCopy{.from = &in.back(), .to = &in.front()};
}

bool is_linear_layer(const Label& op) {
  return op.name == "aten::linear" || op.name == "aten::addmm";
}

}  // namespace opscope
