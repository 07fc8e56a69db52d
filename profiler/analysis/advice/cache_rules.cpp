#include <fmt/core.h>

#include <bit>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/advice/shape_cache.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// What a miss would still cost as a hit.
double typical_hit_ms(const Analysis& analysis) {
  std::vector<double> times;
  for (const CacheAccess& access : analysis.cache.accesses()) {
    if (access.reason == MissReason::None) times.push_back(analysis.creation_ms(access.event));
  }
  return median(std::move(times)).value_or(0);
}

}  // namespace

std::optional<Finding> new_shapes(Analysis& analysis) {
  Claim claim;
  Ranking sizes;
  std::map<Axis::Meaning, int64_t> misses;
  const double hit_ms = typical_hit_ms(analysis);
  for (const CacheAccess& access : analysis.cache.accesses()) {
    if (access.reason != MissReason::NewShape ||
        !analysis.take_creation(claim, access.event, hit_ms))
      continue;
    for (const Axis& axis :
         analysis.cache.varying_sizes(analysis.trace.events.subject[access.event])) {
      sizes.add(to_string(axis), 1);
      ++misses[axis.meaning];
    }
  }
  if (claim.events == 0) return std::nullopt;
  // A miss is set beside its nearest relative, which is now and then another layer.
  const auto varies = [&](Axis::Meaning axis) { return 5 * misses[axis] >= claim.events; };
  using enum Axis::Meaning;
  // A product sees all the tokens of a batch as its rows, or even as its batch.
  const auto& calls = analysis.trace.activity.calls;
  const auto text = std::ranges::find_if(calls, &CallCounts::length);
  const bool tokens_vary = std::any_of(text, calls.end(), [&](const CallCounts& call) {
    return call.length > 0 && call.length != text->length;
  });
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = kGross,
      .where = analysis.where(claim),
      .evidence = fmt::format("{} for a size not seen before; what varies: {}. Padding adds "
                              "arithmetic, and the misses end once every size has been seen.",
                              analysis.how_many(claim.events, "cache miss", "cache misses"),
                              tokens_vary ? "the number of tokens" : sizes.top().text()),
      .changes = {{.kind = Change::Kind::PadInputs,
                   .varying = {varies(Batch) && !varies(Rows), varies(Depth), varies(Height),
                               varies(Width), tokens_vary}}},
      .rows = MissRows{MissReason::NewShape}};
}

std::optional<Finding> cache_evictions(Analysis& analysis) {
  Claim claim;
  int64_t unexplained = 0;
  const double hit_ms = typical_hit_ms(analysis);
  for (const CacheAccess& access : analysis.cache.accesses()) {
    if (access.reason != MissReason::Eviction ||
        !analysis.take_creation(claim, access.event, hit_ms))
      continue;
    unexplained += access.needed_capacity == kNone ? 1 : 0;
  }
  if (claim.events == 0) return std::nullopt;
  const std::string misses = analysis.how_many(claim.events, "cache miss", "cache misses") +
                             " on primitives that were created before.";
  if (2 * unexplained > claim.events) {
    // The runner marks the time that emptying takes.
    for (uint32_t event = 0; event < analysis.trace.events.size(); ++event) {
      if (analysis.profile.nesting.op(event) == event &&
          analysis.trace.label(event).op_class() == OpClass::CacheClearing)
        analysis.take(claim, event);
    }
    return Finding{
        .saving_ms = claim.saving_ms,
        .basis =
            analysis.trace.facts.cache == RunnerCache::Cleared ? Finding::Basis::Estimate : kGross,
        .where = analysis.where(claim),
        .evidence = misses +
                    " The cache had room for them, so it was emptied, or they differ in what the "
                    "log does not show, such as the thread count or an epsilon.",
        .changes = {{Change::Kind::StopEmptyingCache}},
        .rows = MissRows{MissReason::Eviction}};
  }
  const auto configured = configured_capacity(analysis.trace);
  const int64_t sufficient = analysis.cache.sufficient_capacity();
  // Room to spare, for primitives that others create unseen.
  const auto capacity = std::max<uint64_t>(std::bit_ceil(static_cast<uint64_t>(sufficient) * 5 / 4),
                                           kDefaultCapacity);
  Finding finding{.saving_ms = claim.saving_ms,
                  .where = analysis.where(claim),
                  .evidence = fmt::format("{} The cache needs room for {}.", misses, sufficient),
                  .changes = {{Change::Kind::RaiseCacheCapacity, static_cast<int64_t>(capacity)}},
                  .rows = MissRows{MissReason::Eviction}};
  if (const int64_t current = configured.value_or(kDefaultCapacity);
      static_cast<int64_t>(capacity) <= current) {
    finding.basis = kGross;
    finding.evidence += fmt::format(
        " {} capacity of {} has that, so something lowered it or emptied the cache, or the "
        "primitives differ in what the log does not show.",
        configured ? "Its" : "The default", current);
    finding.changes = {{Change::Kind::RestoreCacheCapacity}};
  }
  return finding;
}

std::optional<Finding> cache_memory(Analysis& analysis) {
  // The memory is a lower bound, so these are low too.
  constexpr double kLeastMb = 4, kLeastShareOfPeak = 0.005, kAffordableShareOfTime = 0.005;
  if (main_traits(analysis.trace.facts).caches_by_shape) return shape_cache_memory(analysis);
  const CacheModel& cache = analysis.cache;
  if (!cache.mb_per_entry()) return std::nullopt;
  const int64_t capacity = configured_capacity(analysis.trace).value_or(kDefaultCapacity);
  const CacheModel::Prediction now = cache.predict(capacity);
  for (int64_t lower = 16; lower < capacity; lower *= 2) {
    const CacheModel::Prediction then = cache.predict(lower);
    if (then.create_ms - now.create_ms > kAffordableShareOfTime * analysis.whole_ms()) continue;
    const double saving_mb = *now.memory_mb - *then.memory_mb;
    const double peak_mb = analysis.trace.facts.peak_rss_mb.only().value_or(0);
    if (saving_mb < std::max(kLeastMb, kLeastShareOfPeak * peak_mb)) break;
    return Finding{.saving_mb = saving_mb,
                   .where = {{"the primitive cache"}},
                   .evidence = fmt::format(
                       "The cache holds at least {:.0f} MB, mostly of primitives that are "
                       "not used again. A capacity of {} would add {} to this run.",
                       *now.memory_mb, lower,
                       counted(static_cast<uint64_t>(then.misses - now.misses), "miss", "misses")),
                   .changes = {{Change::Kind::LowerCacheCapacity, lower}},
                   .rows = MissRows{}};
  }
  return std::nullopt;
}

std::optional<Finding> repeated_creation(Analysis& analysis) {
  // A framework's users cannot act on this, and inside its ops the time before a creation is its
  // own.
  if (main_traits(analysis.trace.facts).creates_on_every_call) return std::nullopt;
  Claim claim;
  double lookups_ms = 0;
  for (const CacheAccess& access : analysis.cache.accesses()) {
    if (analysis.scope.steady_only && is_hit(analysis.trace.events.cache[access.event]) &&
        analysis.take_creation(claim, access.event))
      lookups_ms += analysis.trace.events.duration_ms[access.event];
  }
  constexpr double kWorthRestructuring = 0.02;
  if (claim.saving_ms <= kWorthRestructuring * analysis.whole_ms()) return std::nullopt;
  const bool is_inferred = claim.saving_ms > 2 * lookups_ms;
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = is_inferred ? kGross : Finding::Basis::Estimate,
      .where = analysis.where(claim),
      .evidence =
          analysis.how_many(claim.events, "creation") +
          " that the cache answers. Each still builds a descriptor and looks it up." +
          (is_inferred
               ? " Only the lookup is timed, so the rest is inferred from its op's time around it."
               : ""),
      .changes = {{Change::Kind::KeepPrimitives}},
      .rows = MissRows{}};
}

}  // namespace opscope::advice
