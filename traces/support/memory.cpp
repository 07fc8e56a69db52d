#include "traces/support/memory.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <limits>
#include <memory>

#include "traces/support/control_groups.hpp"
#include "traces/support/error.hpp"
#include "traces/support/quantities.hpp"

namespace opscope {
namespace {

double free_memory() {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  return 0;
#endif
  double free = std::numeric_limits<double>::infinity();
  std::ifstream info("/proc/meminfo");
  double kilobytes = 0;
  for (std::string key, unit; info >> key >> kilobytes && std::getline(info, unit);) {
    if (key == "MemAvailable:") free = 1024 * kilobytes;
  }
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  if (const auto limit = find_memory_limit(own_control_groups())) {
    free = std::min(free, *limit - resident_pages * getpagesize());
  }
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    free = std::min(free, static_cast<double>(limit.rlim_cur) - mapped_pages * getpagesize());
  }
  return std::max(free, 0.0);
}

}  // namespace

void reuse_freed_memory() {
  constexpr int kLargestReused = 16 << 20;
  mallopt(M_MMAP_THRESHOLD, kLargestReused);
  mallopt(M_TRIM_THRESHOLD, 2 * kLargestReused);
}

void prefer_large_pages(void* start, size_t bytes) {
  constexpr size_t kLargePage = size_t{2} << 20U;
  if (bytes >= kLargePage && std::align(kLargePage, kLargePage, start, bytes) != nullptr)
    madvise(start, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
}

void require_memory(double bytes, std::string_view what) {
  constexpr double kNotWorthAsking = 1e7;
  if (bytes < kNotWorthAsking) return;
  if (const double free = free_memory(); bytes > free) {
    throw Error("{} would take {} of memory, and {} is free", what, format_bytes(bytes),
                format_bytes(free));
  }
}

}  // namespace opscope
