#include "traces/model/problem_shape.hpp"

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

struct ArgumentDims {
  std::vector<Dims> sources;
  Dims weights, bias, destination;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Dims concatenated(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

bool is_matmul(const Descriptor& d) {
  return d.kind == PrimitiveKind::Matmul || d.kind == PrimitiveKind::GemmCall;
}

size_t tag_rank(std::string_view tag) {
  return static_cast<size_t>(std::ranges::find_if_not(tag, is_letter) - tag.begin());
}

/// Older releases print `ih1` and the like for axes that the tensors do not have.
Dims without_absent_axes(Dims spatial, const Descriptor& d) {
  const TensorDesc* source = d.source();
  const size_t rank = source != nullptr ? tag_rank(source->tag) : 0;
  while (rank >= 2 && spatial.size() > rank - 2) {
    const auto unit = std::ranges::find(spatial, 1);
    if (unit == spatial.end()) break;
    spatial.erase(unit);
  }
  return spatial;
}

ArgumentDims lettered_dims(const Descriptor& d) {
  const auto batch = d.size("mb");
  const auto channels = d.size("ic");
  if (!batch || !channels) return {};
  const auto axes = [&](char prefix) {
    return without_absent_axes(spatial_sizes(d.shape, prefix), d);
  };
  const int64_t outputs = d.size("oc").value_or(*channels);
  const Dims input = axes('i');
  const Dims output = axes('o');
  ArgumentDims dims{{concatenated({*batch, *channels}, input)}, {}, {outputs}, {}};
  if (d.kind == PrimitiveKind::InnerProduct) {
    dims.weights = concatenated({outputs, *channels}, input);
    dims.destination = {*batch, outputs};
    return dims;
  }
  dims.destination = concatenated({*batch, outputs}, output.empty() ? input : output);
  if (d.is_convolution()) {
    const int64_t groups = std::max<int64_t>(d.size("g").value_or(1), 1);
    dims.weights = concatenated({outputs / groups, *channels / groups}, axes('k'));
    const TensorDesc* weights = d.tensor("wei");
    if (groups > 1 || (weights != nullptr && tag_rank(weights->tag) > dims.weights.size())) {
      dims.weights.insert(dims.weights.begin(), groups);
    }
  }
  return dims;
}

/// oneDNN 1.2 to 1.6: "b2m10n20k30".
std::vector<Dims> lettered_matmul_dims(const Descriptor& d) {
  const auto m = d.size("m");
  const auto n = d.size("n");
  const auto k = d.size("k");
  if (!m || !n || !k) return {};
  const auto batch = d.size("b");
  const Dims outer = batch ? Dims{*batch} : Dims{};
  return {concatenated(outer, {*m, *k}), concatenated(outer, {*k, *n})};
}

ArgumentDims matmul_dims(const std::vector<Dims>& listed) {
  if (listed.size() < 2 || listed[0].size() < 2 || listed[0].size() != listed[1].size()) return {};
  Dims result = listed[0];
  for (size_t i = 0; i + 2 < result.size(); ++i) result[i] = std::max(result[i], listed[1][i]);
  result.back() = listed[1].back();
  return {{listed[0]}, listed[1], {}, result};
}

Dims concat_result(const std::vector<Dims>& inputs, std::optional<int64_t> axis) {
  Dims result = inputs.front();
  if (!axis || *axis < 0 || *axis >= std::ssize(result)) return {};
  const auto index = static_cast<size_t>(*axis);
  for (size_t i = 1; i < inputs.size(); ++i) {
    if (inputs[i].size() != result.size()) return {};
    if (__builtin_add_overflow(result[index], inputs[i][index], &result[index])) return {};
  }
  return result;
}

/// Layers, directions, inputs, gates and outputs; `inputs` is "slc" or "sic".
Dims recurrent_weights(const Descriptor& d, std::string_view inputs) {
  if (!d.size("l") || !d.size(inputs) || !d.size("dhc")) return {};
  return {*d.size("l"), d.auxiliary.is_bidirectional ? 2 : 1, *d.size(inputs),
          d.auxiliary.rnn_gates, *d.size("dhc")};
}

ArgumentDims argument_dims(const Descriptor& d) {
  if (d.shape.empty() || d.kind == PrimitiveKind::Rnn) return {};
  if (is_letter(d.shape.front())) {
    return is_matmul(d) ? matmul_dims(lettered_matmul_dims(d)) : lettered_dims(d);
  }
  // Some 1.x and 2.x shapes append a blank and the result's size.
  std::vector<Dims> listed;
  for (const std::string_view part : split(split(d.shape, ' ').front(), ':')) {
    auto dims = parse_dims(part);
    if (!dims) return {};
    listed.push_back(std::move(*dims));
  }
  if (is_matmul(d)) return matmul_dims(listed);
  if (listed.size() == 1) {
    if (d.kind == PrimitiveKind::Concat) return {{}, {}, {}, listed[0]};
    return {listed, {}, {}, listed[0]};
  }
  if (d.kind == PrimitiveKind::Concat)
    return {listed, {}, {}, concat_result(listed, d.auxiliary.axis)};
  if (d.kind == PrimitiveKind::Reduction) return {{listed[0]}, {}, {}, listed[1]};
  if (d.kind == PrimitiveKind::Prelu) return {{listed[0]}, listed[1], {}, listed[0]};
  if (d.kind == PrimitiveKind::Binary && listed[0].size() == listed[1].size()) {
    Dims result = listed[0];
    for (size_t i = 0; i < result.size(); ++i) result[i] = std::max(result[i], listed[1][i]);
    return {listed, {}, {}, result};
  }
  return {};
}

}  // namespace

std::optional<int64_t> lettered_size(std::string_view shape, std::string_view key) {
  for (size_t at = shape.find(key); at != std::string_view::npos; at = shape.find(key, at + 1)) {
    if (at > 0 && is_letter(shape[at - 1])) continue;
    const size_t first = at + key.size();
    size_t end = first + (first < shape.size() && shape[first] == '-' ? 1 : 0);
    while (end < shape.size() && is_digit(shape[end])) ++end;
    if (end > first) return parse_integer(shape.substr(first, end - first));
  }
  return std::nullopt;
}

Dims spatial_sizes(std::string_view shape, char prefix) {
  Dims sizes;
  for (const char axis : {'d', 'h', 'w'}) {
    if (const auto size = lettered_size(shape, std::string{prefix, axis})) sizes.push_back(*size);
  }
  return sizes;
}

double element_count(const Dims& dims) {
  double count = 1;
  for (const int64_t size : dims) count *= static_cast<double>(size);
  return count;
}

void assign_tensor_dims(Descriptor& descriptor) {
  const ArgumentDims dims = argument_dims(descriptor);
  size_t next_source = 0;
  for (TensorDesc& tensor : descriptor.tensors) {
    const std::string& name = tensor.name;
    if (name == "wei" || name == "diff_wei") {
      tensor.dims = dims.weights;
    } else if (name == "wei_layer" || name == "wei_iter") {
      tensor.dims = recurrent_weights(descriptor, name == "wei_layer" ? "slc" : "sic");
    } else if (name == "bia") {
      tensor.dims = dims.bias;
    } else if (name == "dst" || name == "diff_dst" || name == "ws") {
      tensor.dims = dims.destination;
    } else if (name == "src" || name == "diff_src" || name == "data" || name == "diff") {
      if (dims.sources.empty()) continue;
      tensor.dims = dims.sources[std::min(next_source++, dims.sources.size() - 1)];
    }
  }
}

std::optional<double> count_flops(const Descriptor& descriptor) {
  const ArgumentDims dims = argument_dims(descriptor);
  if (dims.sources.empty() || dims.weights.empty()) return std::nullopt;
  const Dims& source = dims.sources.front();
  if (is_matmul(descriptor)) {
    return 2 * static_cast<double>(source.back()) * element_count(dims.destination);
  }
  if (descriptor.kind == PrimitiveKind::InnerProduct) {
    return 2 * static_cast<double>(source.front()) * element_count(dims.weights);
  }
  if (!descriptor.is_convolution()) return std::nullopt;
  const Dims positions =
      spatial_sizes(descriptor.shape, descriptor.kind == PrimitiveKind::Deconvolution ? 'i' : 'o');
  return 2 * static_cast<double>(source.front()) * element_count(positions) *
         element_count(dims.weights);
}

}  // namespace opscope
