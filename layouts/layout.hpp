#pragma once

#include "traces/model/descriptor.hpp"

namespace opscope {

/// How a tensor's dimensions lie in memory. Dimension 0 is oneDNN's `a`.
struct Layout {
  struct Block {
    size_t dimension;
    int64_t size;
    bool operator==(const Block&) const = default;
  };
  std::vector<size_t> order;  ///< outermost first
  std::vector<Block> blocks;  ///< inside all of those, outermost first
  bool operator==(const Layout&) const = default;

  /// Reads a tag ("aBcd8b") or a name, as oneDNN 0.x prints them ("nChw8c").
  static std::optional<Layout> parse(std::string_view text);

  size_t rank() const { return order.size(); }
  std::string tag() const { return spelled("abcdefghijkl"); }
  /// With these letters for the dimensions.
  std::string spelled(std::string_view letters) const;
  bool is_row_major() const;
  bool is_channels_last() const;
  /// Whether both put every element of such a tensor in the same place, in memory of one size.
  bool same_bytes(const Layout& other, const Dims& dims) const;
  /// Elements in memory, with each dimension rounded up to its blocks.
  std::optional<double> padded_elements(const Dims& dims) const;
};

/// "acdb" for a rank of 4; with the channels of grouped weights at 2, "abdec" for a rank of 5.
std::string channels_last_tag(size_t rank, size_t channels = 1);
/// "aBcd8b" for a rank of 4 and a block of 8.
std::string blocked_tag(size_t rank, int block);
/// Those that oneDNN's CPU kernels keep activations in, plainest first.
std::vector<std::string> activation_tags(size_t rank);

bool is_blocked(const TensorDesc& tensor);
/// The share of a tensor's memory that is padding.
std::optional<double> padding_share(const TensorDesc& tensor);
/// Bytes in memory; unknown for opaque formats, unknown sizes and unknown types.
std::optional<double> stored_bytes(const TensorDesc& tensor);
/// A floor on the bytes that one execution moves: each of its tensors once.
std::optional<double> moved_bytes(const Descriptor& descriptor);

}  // namespace opscope
