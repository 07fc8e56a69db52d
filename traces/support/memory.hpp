#pragma once

#include <string_view>
#include <vector>

namespace opscope {

/// Throws unless this much more memory is free, within the process's and its container's limits.
void require_memory(double bytes, std::string_view what);

/// An analysis frees one array and then needs another, and new pages cost more than its own work.
void reuse_freed_memory();

/// Asks for large pages under a large array, which spares most of its page faults.
void prefer_large_pages(void* start, size_t bytes);

template <typename Value>
void reserve_large(std::vector<Value>& values, size_t count) {
  values.reserve(count);
  prefer_large_pages(values.data(), count * sizeof(Value));
}

}  // namespace opscope
