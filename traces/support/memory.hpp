#pragma once

#include <string_view>
#include <vector>

namespace opscope {

/// Throws unless this much more memory is free, within the process's and its container's limits.
void require_memory(double bytes, std::string_view what);

/// Asks for large pages under a large array, which spares most of its page faults.
void prefer_large_pages(void* start, size_t bytes);

template <typename Value>
void reserve_large(std::vector<Value>& values, size_t count) {
  values.reserve(count);
  prefer_large_pages(values.data(), count * sizeof(Value));
}

}  // namespace opscope
