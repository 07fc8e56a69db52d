#pragma once

// oneDNN's primitive cache as a least-recently-used list per process, keyed by descriptor.

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Without ONEDNN_PRIMITIVE_CACHE_CAPACITY.
constexpr int64_t kDefaultCapacity = 1024;

enum class MissReason : uint8_t { None, FirstUse, NewShape, Eviction };
std::string_view to_string(MissReason reason);

/// One of the sizes of a primitive's input.
struct Axis {
  enum class Meaning : uint8_t { Other, Batch, Channels, Depth, Height, Width, Rows, Inner };
  Meaning meaning = Meaning::Other;
  size_t index = 0;
};
std::string to_string(const Axis& axis);

struct CacheAccess {
  uint32_t event = 0;
  /// The smallest capacity at which it is a hit; kNone if it misses at any.
  uint32_t needed_capacity = kNone;
  MissReason reason = MissReason::None;  ///< None for a hit
};

class CacheModel {
 public:
  explicit CacheModel(const Profile& profile);

  const std::vector<CacheAccess>& accesses() const { return accesses_; }
  /// Summed over the processes.
  int64_t distinct() const { return distinct_; }
  /// The smallest capacity that misses no more than an unbounded cache.
  int64_t sufficient_capacity() const { return sufficient_capacity_; }
  /// Misses of primitives that should still have been cached: it was emptied, or keyed more finely.
  int64_t unexplained_misses() const { return unexplained_misses_; }
  /// For a new shape.
  const std::vector<Axis>& varying_sizes(uint32_t descriptor) const {
    return varying_sizes_[descriptor];
  }

  struct Prediction {
    int64_t misses = 0;
    double create_ms = 0;
    std::optional<double> memory_mb;  ///< of the entries that are held at the end
  };
  /// From the pages that the misses touched for the first time; needs `record --memory`.
  std::optional<double> mb_per_entry() const { return mb_per_entry_; }
  Prediction predict(int64_t capacity) const;
  /// Means for this descriptor, or over all where it has none.
  double hit_ms(uint32_t descriptor) const { return hit_ms_[descriptor]; }

 private:
  void measure_distances(const Trace& trace);
  void set_unexplained_apart(const Trace& trace);
  void find_new_shapes(const Profile& profile);
  void measure_costs(const Trace& trace);
  void measure_memory(const Trace& trace);

  const Trace* trace_;
  std::vector<CacheAccess> accesses_;
  std::vector<std::vector<Axis>> varying_sizes_;
  std::vector<double> hit_ms_, miss_ms_;
  std::vector<int64_t> distinct_by_process_;
  std::optional<double> mb_per_entry_;
  int64_t distinct_ = 0, sufficient_capacity_ = 0, unexplained_misses_ = 0;
};

/// From the recorded environment; unknown for a log.
std::optional<int64_t> configured_capacity(const Trace& trace);

}  // namespace opscope
