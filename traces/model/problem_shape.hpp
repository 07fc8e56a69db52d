#pragma once

// The last field of a descriptor, which each kind of primitive spells in its own way.

#include "traces/model/descriptor.hpp"

namespace opscope {

std::optional<int64_t> lettered_size(std::string_view shape, std::string_view key);
/// One size per spatial axis present: prefix 'k' gives kd, kh and kw.
Dims spatial_sizes(std::string_view shape, char prefix);
/// Fills in the sizes of each tensor that the shape determines.
void assign_tensor_dims(Descriptor& descriptor);
std::optional<double> count_flops(const Descriptor& descriptor);
/// A double, because sizes from a file can overflow any integer.
double element_count(const Dims& dims);

}  // namespace opscope
