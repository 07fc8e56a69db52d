#include "profiler/analysis/cache/cache_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "traces/steps/signatures.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// A Fenwick tree over accesses, with a mark on each key's latest.
class Marks {
 public:
  explicit Marks(size_t size) : sums_(size + 1, 0) {}
  void add(size_t position, int change) {
    for (++position; position < sums_.size(); position += position & -position)
      sums_[position] += change;
  }
  int before(size_t position) const {
    int sum = 0;
    for (; position > 0; position -= position & -position) sum += sums_[position];
    return sum;
  }

 private:
  std::vector<int> sums_;
};

Axis::Meaning meaning_of_axis(const Descriptor& descriptor, size_t axis, size_t rank) {
  using enum Axis::Meaning;
  const bool is_product = descriptor.kind == PrimitiveKind::Matmul;
  if (is_product && axis + 2 >= rank) return axis + 2 == rank ? Rows : Inner;
  if (axis == 0) return Batch;
  if (is_product || (rank < 4 && !descriptor.size("iw")) || rank > 5) return Other;
  constexpr std::array kFromEnd{Width, Height, Depth};
  return axis == 1 ? Channels : kFromEnd.at(rank - 1 - axis);
}

/// The sizes in which a descriptor differs from its nearest relative; empty if there is none.
std::vector<Axis> differences(const Descriptor& descriptor,
                              const std::vector<const Descriptor*>& family) {
  constexpr size_t kMostCompared = 64;
  std::vector<Axis> fewest;
  const Dims& dims = descriptor.source()->dims;
  for (size_t i = 0; i < std::min(family.size(), kMostCompared); ++i) {
    const Dims& other = family[i]->source()->dims;
    std::vector<Axis> axes;
    for (size_t axis = 0; other.size() == dims.size() && axis < dims.size(); ++axis) {
      if (dims[axis] != other[axis])
        axes.push_back({meaning_of_axis(descriptor, axis, dims.size()), axis});
    }
    if (!axes.empty() && (fewest.empty() || axes.size() < fewest.size())) fewest = axes;
  }
  return fewest;
}

}  // namespace

std::string_view to_string(MissReason reason) {
  constexpr std::array kNames{"", "first-use", "new-shape", "eviction"};
  return kNames.at(static_cast<size_t>(reason));
}

std::string to_string(const Axis& axis) {
  constexpr std::array kNames{"",       "batch", "channels", "depth",
                              "height", "width", "rows (M)", "depth (K)"};
  return axis.meaning == Axis::Meaning::Other ? fmt::format("dimension {}", axis.index)
                                              : kNames.at(static_cast<size_t>(axis.meaning));
}

std::optional<int64_t> configured_capacity(const Trace& trace) {
  return parse_integer(trace.facts.onednn_setting("PRIMITIVE_CACHE_CAPACITY"));
}

CacheModel::CacheModel(const Profile& profile) : trace_(&profile.trace) {
  measure_distances(profile.trace);
  set_unexplained_apart(profile.trace);
  find_new_shapes(profile);
  measure_costs(profile.trace);
  measure_memory(profile.trace);
}

void CacheModel::measure_distances(const Trace& trace) {
  std::vector<std::vector<uint32_t>> by_process(trace.processes.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Creation) continue;
    by_process[trace.process_of(event)].push_back(static_cast<uint32_t>(accesses_.size()));
    accesses_.push_back({event});
  }
  for (const std::vector<uint32_t>& indices : by_process) {
    Marks latest(indices.size());
    std::vector<uint32_t> last_seen(indices.empty() ? 0 : trace.descriptors.size(), kNone);
    int keys = 0;
    for (uint32_t position = 0; position < indices.size(); ++position) {
      CacheAccess& access = accesses_[indices[position]];
      const CacheState state = trace.events.cache[access.event];
      uint32_t& previous = last_seen[trace.events.subject[access.event]];
      if (previous != kNone) {
        access.needed_capacity = static_cast<uint32_t>(keys - latest.before(previous));
        latest.add(previous, -1);
      } else if (++keys; is_hit(state)) {
        // Something that the trace does not show had cached it: an outer primitive, or a parent
        // process.
        access.needed_capacity = 1;
      }
      if (state == CacheState::Miss)
        access.reason = previous != kNone ? MissReason::Eviction : MissReason::FirstUse;
      latest.add(previous = position, 1);
    }
    distinct_ += keys;
    distinct_by_process_.push_back(keys);
  }
}

void CacheModel::set_unexplained_apart(const Trace& trace) {
  // Primitives that others create take up places unseen, so a real cache holds a few fewer.
  constexpr double kSurelyHeld = 0.8;

  int64_t held = configured_capacity(trace).value_or(
      trace.facts.cache == RunnerCache::Cleared ? kDefaultCapacity : 0);
  for (const CacheAccess& access : accesses_) {
    if (trace.events.cache[access.event] == CacheState::Hit)
      held = std::max<int64_t>(held, access.needed_capacity);
  }
  for (CacheAccess& access : accesses_) {
    if (access.reason == MissReason::Eviction &&
        access.needed_capacity <= std::ceil(kSurelyHeld * static_cast<double>(held))) {
      access.needed_capacity = kNone;
      ++unexplained_misses_;
    }
    if (access.needed_capacity != kNone)
      sufficient_capacity_ = std::max<int64_t>(sufficient_capacity_, access.needed_capacity);
  }
}

void CacheModel::find_new_shapes(const Profile& profile) {
  // Within one pass, a network has the same layer at a few resolutions.
  constexpr size_t kMoreThanResolutions = 8;
  const Trace& trace = profile.trace;
  const Signatures signatures(trace);
  std::map<std::tuple<uint32_t, uint64_t, int64_t>, std::vector<const Descriptor*>> families;
  // A new size can make a kernel want its weights in a new layout, which is no new shape of theirs.
  std::set<Dims> weights;
  for (const Descriptor& descriptor : trace.descriptors) {
    if (const TensorDesc* tensor = descriptor.tensor("wei")) weights.insert(tensor->dims);
  }
  varying_sizes_.resize(trace.descriptors.size());
  for (CacheAccess& access : accesses_) {
    const Descriptor& descriptor = trace.descriptor(access.event);
    if (access.reason != MissReason::FirstUse || descriptor.source() == nullptr) continue;
    const Dims& dims = descriptor.source()->dims;
    if (descriptor.is_reorder && weights.contains(dims)) continue;
    const int64_t channels =
        descriptor.is_reorder && dims.size() > 1 && dims.size() != 3 ? dims[1] : 0;
    auto& family = families[{trace.process_of(access.event),
                             signatures.of(access.event, MatchLevel::Features), channels}];
    const Step* step = profile.steps.of(access.event);
    if (profile.steps.count() > 1 ? step != nullptr && step->index > 0
                                  : family.size() >= kMoreThanResolutions) {
      auto& sizes = varying_sizes_[trace.events.subject[access.event]] =
          differences(descriptor, family);
      if (!sizes.empty()) access.reason = MissReason::NewShape;
    }
    family.push_back(&descriptor);
  }
}

void CacheModel::measure_costs(const Trace& trace) {
  const auto means = [&](bool of_hits) {
    std::vector<std::pair<double, double>> sums(trace.descriptors.size() + 1);
    for (const CacheAccess& access : accesses_) {
      if ((access.reason == MissReason::None) != of_hits) continue;
      for (auto* sum : {&sums[trace.events.subject[access.event]], &sums.back()}) {
        sum->first += trace.events.duration_ms[access.event];
        ++sum->second;
      }
    }
    std::vector<double> result;
    for (const auto& own : sums) {
      const auto& [ms, count] = own.second > 0 ? own : sums.back();
      result.push_back(count > 0 ? ms / count : 0);
    }
    return result;
  };
  hit_ms_ = means(true);
  miss_ms_ = means(false);
}

void CacheModel::measure_memory(const Trace& trace) {
  constexpr double kPageBytes = 4096;
  // A full cache reuses the memory of what it evicts.
  std::vector<int64_t> room(trace.processes.size(),
                            configured_capacity(trace).value_or(kDefaultCapacity));
  std::vector<double> faults;
  for (const CacheAccess& access : accesses_) {
    const Usage* usage = trace.usage(access.event);
    if (usage != nullptr && access.reason != MissReason::None &&
        room[trace.process_of(access.event)]-- > 0)
      faults.push_back(static_cast<double>(usage->page_faults));
  }
  if (!faults.empty())
    mb_per_entry_ = to_mb(kPageBytes * sum_of(faults)) / static_cast<double>(faults.size());
}

CacheModel::Prediction CacheModel::predict(int64_t capacity) const {
  Prediction prediction;
  if (mb_per_entry_) {
    prediction.memory_mb = 0;
    for (const int64_t distinct : distinct_by_process_)
      *prediction.memory_mb += *mb_per_entry_ * static_cast<double>(std::min(distinct, capacity));
  }
  for (const CacheAccess& access : accesses_) {
    const bool misses = access.needed_capacity == kNone || access.needed_capacity > capacity;
    const uint32_t descriptor = trace_->events.subject[access.event];
    const bool as_recorded = misses == (access.reason != MissReason::None);
    prediction.misses += misses ? 1 : 0;
    prediction.create_ms += as_recorded ? trace_->events.duration_ms[access.event]
                            : misses    ? miss_ms_[descriptor]
                                        : hit_ms_[descriptor];
  }
  return prediction;
}

}  // namespace opscope
