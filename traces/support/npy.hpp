#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace opscope {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The parts of a NumPy .npy file. They point into its bytes.
struct NpyArray {
  std::string_view type;  ///< as NumPy writes it: "<f4"
  std::vector<int64_t> dims;
  bool is_fortran_order = false;
  std::string_view data;
};

/// Throws if the header is bad. Whether the data fits it is for the caller to check.
NpyArray split_npy(std::string_view bytes);

}  // namespace opscope
