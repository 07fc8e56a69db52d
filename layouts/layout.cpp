#include "layouts/layout.hpp"

#include <algorithm>
#include <cmath>

#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr size_t kMostDimensions = 12;
constexpr int64_t kLargestBlock = 1 << 16;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

std::string row_major_tag(size_t rank) { return std::string("abcdefghijkl").substr(0, rank); }

/// The letters in logical order, for whichever family of names holds exactly these.
std::string logical_letters(std::string letters) {
  std::ranges::sort(letters);
  for (const std::string_view family :
       {"abcdefghijkl", "tncdhw", "goidhw", "ldigo", "ldsnc", "x"}) {
    std::string present;
    std::ranges::copy_if(family, std::back_inserter(present),
                         [&](char c) { return letters.find(c) != std::string::npos; });
    const bool skips_letters = family.front() == 'a' && !family.starts_with(letters);
    if (present.size() == letters.size() && !skips_letters) return present;
  }
  return {};
}

double block_unit(const Layout& layout, size_t dimension) {
  double unit = 1;
  for (const Layout::Block& block : layout.blocks) {
    if (block.dimension == dimension) unit *= static_cast<double>(block.size);
  }
  return unit;
}

/// The place of the element that is `index` along one dimension and 0 along the others.
double offset_along(const Layout& layout, const Dims& dims, size_t dimension, int64_t index) {
  double offset = 0;
  double stride = 1;
  for (auto block = layout.blocks.rbegin(); block != layout.blocks.rend(); ++block) {
    if (block->dimension == dimension) {
      offset += static_cast<double>(index % block->size) * stride;
      index /= block->size;
    }
    stride *= static_cast<double>(block->size);
  }
  for (auto outer = layout.order.rbegin(); *outer != dimension; ++outer) {
    stride *= std::ceil(static_cast<double>(dims[*outer]) / block_unit(layout, *outer));
  }
  return offset + static_cast<double>(index) * stride;
}

}  // namespace

std::optional<Layout> Layout::parse(std::string_view text) {
  text = text.substr(0, text.find('_'));  // as in "OIhw4i16o4i_s8s8"
  const std::string lower = lowercase(text);
  const size_t rank = std::min(text.find_first_of("0123456789"), text.size());
  if (rank == 0 || rank > kMostDimensions) return std::nullopt;
  const std::string letters = logical_letters(lower.substr(0, rank));
  if (letters.empty()) return std::nullopt;
  Layout layout;
  for (size_t i = 0; i < rank; ++i) layout.order.push_back(letters.find(lower[i]));
  for (size_t at = rank; at < text.size();) {
    const size_t end = text.find_first_not_of("0123456789", at);
    if (end == std::string_view::npos) return std::nullopt;
    const auto size = parse_integer(text.substr(at, end - at));
    const size_t dimension = letters.find(text[end]);
    if (!size || *size < 1 || *size > kLargestBlock || dimension == std::string::npos ||
        layout.blocks.size() == kMostDimensions) {
      return std::nullopt;
    }
    layout.blocks.push_back({dimension, *size});
    at = end + 1;
  }
  const bool promises_blocks = std::ranges::any_of(text, is_upper);
  if (promises_blocks && layout.blocks.empty()) return std::nullopt;
  return layout;
}

std::string Layout::spelled(std::string_view letters) const {
  std::string text;
  for (const size_t dimension : order) {
    const bool blocked = std::ranges::find(blocks, dimension, &Block::dimension) != blocks.end();
    text += static_cast<char>(blocked ? letters[dimension] - 'a' + 'A' : letters[dimension]);
  }
  for (const Block& block : blocks) text += std::to_string(block.size) + letters[block.dimension];
  return text;
}

bool Layout::is_row_major() const { return blocks.empty() && std::ranges::is_sorted(order); }

bool Layout::is_channels_last() const {
  return blocks.empty() && rank() > 2 && order.back() == 1 &&
         std::is_sorted(order.begin(), order.end() - 1);
}

bool Layout::same_bytes(const Layout& other, const Dims& dims) const {
  const auto elements = padded_elements(dims);
  if (!elements || elements != other.padded_elements(dims)) return false;
  // An element's place is a sum over the dimensions, and each term repeats with the blocks.
  for (size_t dimension = 0; dimension < rank(); ++dimension) {
    const double cycle = std::min(2 * block_unit(*this, dimension) * block_unit(other, dimension),
                                  double{kLargestBlock});
    for (int64_t index = 1; index < dims[dimension] && static_cast<double>(index) <= cycle;
         ++index) {
      if (offset_along(*this, dims, dimension, index) !=
          offset_along(other, dims, dimension, index))
        return false;
    }
  }
  return true;
}

std::optional<double> Layout::padded_elements(const Dims& dims) const {
  if (dims.size() != rank()) return std::nullopt;
  double elements = 1;
  for (size_t dimension = 0; dimension < rank(); ++dimension) {
    const double unit = block_unit(*this, dimension);
    elements *= std::ceil(static_cast<double>(dims[dimension]) / unit) * unit;
  }
  return elements;
}

std::string channels_last_tag(size_t rank, size_t channels) {
  std::string tag = row_major_tag(rank);
  return channels < tag.size() ? tag.substr(0, channels) + tag.substr(channels + 1) + tag[channels]
                               : tag;
}

std::string blocked_tag(size_t rank, int block) {
  return row_major_tag(rank).replace(1, 1, "B") + std::to_string(block) + "b";
}

std::vector<std::string> activation_tags(size_t rank) {
  return {row_major_tag(rank), channels_last_tag(rank), blocked_tag(rank, 4), blocked_tag(rank, 8),
          blocked_tag(rank, 16)};
}

bool is_blocked(const TensorDesc& tensor) { return std::ranges::any_of(tensor.tag, is_upper); }

std::optional<double> padding_share(const TensorDesc& tensor) {
  const auto layout = Layout::parse(tensor.tag);
  const auto elements = layout ? layout->padded_elements(tensor.dims) : std::nullopt;
  if (!elements || *elements <= 0) return std::nullopt;
  return 1 - element_count(tensor.dims) / *elements;
}

std::optional<double> stored_bytes(const TensorDesc& tensor) {
  const auto element_bytes = type_size(tensor.type.value);
  if (!element_bytes || tensor.dims.empty() || (tensor.format != "blocked" && tensor.groups == 0))
    return std::nullopt;
  // With no tag, 0.x means custom strides, which are never padded.
  if (tensor.tag.empty()) return element_count(tensor.dims) * *element_bytes;
  const auto layout = Layout::parse(tensor.tag);
  const auto elements = layout ? layout->padded_elements(tensor.dims) : std::nullopt;
  if (!elements) return std::nullopt;
  return *elements * *element_bytes;
}

std::optional<double> moved_bytes(const Descriptor& descriptor) {
  double total = 0;
  for (const TensorDesc& tensor : descriptor.tensors) {
    const auto bytes = stored_bytes(tensor);
    // What a convolution hands to a fused one stays in the cache.
    if (tensor.name == "src_fused") continue;
    const bool is_minor =
        tensor.name.starts_with("bia") || tensor.name == "stats" || tensor.name == "msk";
    if (!bytes && !is_minor) return std::nullopt;
    // One entry stands for both the input and the output, for both of their gradients, or for the
    // mean and the variance.
    const bool both_ways = tensor.name == (descriptor.is_backward ? "diff" : "data") ||
                           (tensor.name == "stats" && !contains(descriptor.auxiliary.flags, "M"));
    total += bytes.value_or(0) * (both_ways ? 2 : 1);
  }
  return total > 0 ? std::optional(total) : std::nullopt;
}

}  // namespace opscope
