#include "traces/model/problem_shape.hpp"

#include <algorithm>
#include <map>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

struct ArgumentDims {
  std::vector<Dims> sources;
  Dims weights, bias, destination;
  std::map<std::string_view, Dims> others;  ///< by the tensors' names
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Dims concatenated(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

bool is_matmul(const Descriptor& d) {
  return d.is_matmul() || d.kind == PrimitiveKind::UkernelProduct;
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

/// A 1x1 convolution with a depthwise one after it. Releases differ in which result the shape
/// gives, so both follow from the input.
void add_fused_depthwise(const Descriptor& d, ArgumentDims& dims) {
  const auto fused =
      std::ranges::find(d.attributes.post_ops, PostOp::Kind::Depthwise, &PostOp::kind);
  const Dims strides = spatial_sizes(d.shape, 's');
  if (fused == d.attributes.post_ops.end() || dims.sources[0].size() != 4 || strides.size() != 2 ||
      dims.destination.size() != 4)
    return;
  const std::string window = fused->algorithm + ':' + join(fused->parameters, ":");
  const auto kernel = lettered_size(window, "k"), stride = lettered_size(window, "s");
  if (!kernel || !stride) return;
  const auto divided = [](int64_t size, int64_t by) {
    return size > 0 ? (size - 1) / std::max<int64_t>(by, 1) + 1 : 0;
  };
  Dims between = dims.destination;
  for (size_t axis = 2; axis < 4; ++axis) {
    between[axis] = divided(dims.sources[0][axis], strides[axis - 2]);
    dims.destination[axis] = divided(between[axis], *stride);
  }
  dims.others = {{"src_fused", between},
                 {"wei_fused", {between[1], 1, 1, *kernel, *kernel}},
                 {"bia_fused", {between[1]}}};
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
    add_fused_depthwise(d, dims);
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

/// The rows, or the inner dimension, are shared out among groups that each have their own product.
ArgumentDims grouped_matmul_dims(const TensorDesc& source, const std::vector<Dims>& listed) {
  if (listed.size() < 2 || listed[0].size() != 2 || listed[1].size() < 2) return {};
  const Dims result{listed[0][0], listed[1].back()};
  return {{listed[0]},
          listed[1],
          {},
          source.grouped_dimension == 0 ? result : concatenated({source.groups}, result)};
}

/// The key is given transposed.
ArgumentDims attention_dims(const std::vector<Dims>& listed) {
  if (listed.size() != 3 || listed[0].size() < 2) return {};
  Dims result = listed[0];
  result.back() = listed[2].back();
  return {.destination = result,
          .others = {{"query", listed[0]}, {"key", listed[1]}, {"val", listed[2]}}};
}

ArgumentDims layer_normalization_dims(const Dims& data) {
  const Dims row{data.back()};
  return {{data},
          {},
          {},
          data,
          {{"scale", row}, {"shift", row}, {"stats", {data.begin(), data.end() - 1}}}};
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

ArgumentDims recurrent_dims(const Descriptor& d) {
  // Before 1.4 the hidden size is "dic".
  const int64_t hidden = d.size("dhc").value_or(d.size("dic").value_or(-1));
  const auto size = [&](std::string_view key) { return d.size(key).value_or(-1); };
  const int64_t layers = size("l"), steps = size("t"), batch = size("mb"), out = size("dic"),
                gates = d.auxiliary.rnn_gates, directions = d.auxiliary.is_bidirectional ? 2 : 1;
  if (std::min({layers, steps, batch, hidden, out, size("slc"), size("sic")}) < 0 ||
      out > INT32_MAX)
    return {};
  return {.others = {
              {"src_layer", {steps, batch, size("slc")}},
              {"src_iter", {layers, directions, batch, size("sic")}},
              {"wei_layer", {layers, directions, size("slc"), gates, hidden}},
              {"wei_iter", {layers, directions, size("sic"), gates, hidden}},
              {"wei_peephole", {layers, directions, 3, hidden}},
              {"wei_proj", {layers, directions, hidden, out}},
              {"bias", {layers, directions, gates + (d.auxiliary.has_extra_bias ? 1 : 0), hidden}},
              {"dst_layer", {steps, batch, d.auxiliary.joins_directions ? 2 * out : out}},
              {"dst_iter", {layers, directions, batch, out}}}};
}

std::optional<double> recurrent_flops(const Descriptor& d, const ArgumentDims& dims) {
  const Dims& input = dims.others.at("src_layer");
  const auto weights = [&](const char* name) { return element_count(dims.others.at(name)); };
  const double all = weights("wei_layer") + weights("wei_iter") +
                     (d.tensor("wei_proj") != nullptr ? weights("wei_proj") : 0);
  // The backward pass finds the gradients of both the data and the weights.
  return (d.is_backward ? 4 : 2) * element_count({input[0], input[1]}) * all;
}

ArgumentDims argument_dims(const Descriptor& d) {
  if (d.shape.empty()) return {};
  if (d.kind == PrimitiveKind::Rnn) return recurrent_dims(d);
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
  if (is_matmul(d) && d.source() != nullptr && d.source()->groups > 0)
    return grouped_matmul_dims(*d.source(), listed);
  if (is_matmul(d)) return matmul_dims(listed);
  if (d.kind == PrimitiveKind::Attention) return attention_dims(listed);
  if (d.kind == PrimitiveKind::LayerNormalization) return layer_normalization_dims(listed[0]);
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
    } else if (const auto other = dims.others.find(
                   std::string_view(name).substr(name.starts_with("diff_") ? 5 : 0));
               other != dims.others.end()) {
      tensor.dims = other->second;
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
  if (descriptor.kind == PrimitiveKind::Rnn && !dims.others.empty())
    return recurrent_flops(descriptor, dims);
  if (descriptor.kind == PrimitiveKind::Attention && !dims.others.empty() &&
      !descriptor.is_backward) {
    return 2 * static_cast<double>(dims.others.at("key").back()) *
           (element_count(dims.others.at("query")) + element_count(dims.destination));
  }
  if (dims.sources.empty() || dims.weights.empty()) return std::nullopt;
  const Dims& source = dims.sources.front();
  if (is_matmul(descriptor)) {
    // The log does not say how many of a sparse tensor's values are zero.
    for (const TensorDesc& tensor : descriptor.tensors) {
      if (!tensor.encoding.empty() && tensor.groups == 0) return std::nullopt;
    }
    if (descriptor.source() != nullptr && descriptor.source()->groups > 0)
      return 2 * element_count(source) * static_cast<double>(dims.weights.back());
    return 2 * static_cast<double>(source.back()) * element_count(dims.destination) *
           static_cast<double>(descriptor.auxiliary.products);
  }
  if (descriptor.kind == PrimitiveKind::InnerProduct) {
    return 2 * static_cast<double>(source.front()) * element_count(dims.weights);
  }
  if (!descriptor.is_convolution()) return std::nullopt;
  if (!dims.others.empty()) {
    const Dims &between = dims.others.at("src_fused"), &result = dims.destination;
    return 2 * element_count({between[0], between[2], between[3]}) * element_count(dims.weights) +
           2 * element_count({result[0], result[2], result[3]}) *
               element_count(dims.others.at("wei_fused"));
  }
  const Dims positions =
      spatial_sizes(descriptor.shape, descriptor.kind == PrimitiveKind::Deconvolution ? 'i' : 'o');
  return 2 * static_cast<double>(source.front()) * element_count(positions) *
         element_count(dims.weights);
}

}  // namespace opscope
