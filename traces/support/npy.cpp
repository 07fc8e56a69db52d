#include "traces/support/npy.hpp"

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// The text that follows a key of the header's dictionary, from `open` up to `close`.
std::string_view header_field(std::string_view header, std::string_view key, char open,
                              char close) {
  const size_t name = header.find(fmt::format("'{}'", key));
  const size_t first =
      name == std::string_view::npos ? name : header.find(open, name + key.size() + 2);
  const size_t end = first == std::string_view::npos ? first : header.find(close, first + 1);
  if (end == std::string_view::npos) throw Error("the .npy header has no {}", key);
  return trim(header.substr(first + 1, end - first - 1));
}

}  // namespace

NpyArray split_npy(std::string_view bytes) {
  constexpr size_t kLengthAt = 8;
  const size_t length_width =
      bytes.size() > kNpyMagic.size() && bytes[kNpyMagic.size()] > 1 ? 4 : 2;
  const size_t header_at = kLengthAt + length_width;
  size_t length = 0;
  for (size_t i = header_at; i-- > kLengthAt && i < bytes.size();)
    length = length << 8U | static_cast<unsigned char>(bytes[i]);
  if (bytes.size() < header_at + length) throw Error("the .npy file is cut short in its header");
  const std::string_view header = bytes.substr(header_at, length);
  NpyArray array{
      .type = header_field(header, "descr", '\'', '\''),
      .is_fortran_order = header_field(header, "fortran_order", ':', ',').starts_with("True"),
      .data = bytes.substr(header_at + length)};
  for (const std::string_view size : split(header_field(header, "shape", '(', ')'), ',')) {
    if (trim(size).empty()) continue;
    const auto parsed = parse_integer(trim(size));
    if (!parsed) throw Error("the .npy header has a bad size, '{}'", size);
    array.dims.push_back(*parsed);
  }
  return array;
}

}  // namespace opscope
