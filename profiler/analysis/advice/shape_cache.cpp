#include "profiler/analysis/advice/shape_cache.hpp"

#include <fmt/core.h>

#include <set>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/quantities.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

struct ShapeUse {
  size_t shapes = 0;
  /// Calls in the analysis's scope, those of them that had to create primitives, and those of
  /// these whose shape had come before.
  int64_t calls = 0, misses = 0, repeated_misses = 0;
  int64_t calls_since_miss = 0;
  std::optional<int64_t> first_call_end_ns;
};

/// A call's shape is told by the first primitive that computes in it. Reorders tell nothing, since
/// some are created on every call.
ShapeUse shape_use(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Events& events = trace.events;
  struct OpenCall {
    uint32_t event = kNone;
    bool has_created = false, has_shape = false;
  };
  std::vector<OpenCall> open(trace.threads.size());
  std::set<std::pair<uint32_t, uint32_t>> seen;
  std::map<uint32_t, size_t> shapes_by_model;
  ShapeUse use;
  for (uint32_t event = 0; event < events.size(); ++event) {
    OpenCall& call = open[events.thread[event]];
    if (events.kind[event] == EventKind::Call &&
        traits_of(trace.framework_of(trace.label(event))).caches_by_shape)
      call = {event};
    if (call.event == kNone || call.has_shape ||
        events.start_ns[event] >= events.end_ns(call.event))
      continue;
    call.has_created |=
        events.kind[event] == EventKind::Creation && !trace.descriptor(event).is_reorder;
    if (events.kind[event] != EventKind::Execution || trace.descriptor(event).is_reorder) continue;
    call.has_shape = true;
    const uint32_t model = events.subject[call.event];
    const bool is_new = seen.emplace(model, events.subject[event]).second;
    use.shapes = std::max(use.shapes, shapes_by_model[model] += is_new ? 1 : 0);
    if (!use.first_call_end_ns) use.first_call_end_ns = events.end_ns(call.event);
    if (!analysis.scope.holds(analysis.profile, call.event)) continue;
    ++use.calls;
    use.misses += call.has_created ? 1 : 0;
    use.calls_since_miss = call.has_created ? 0 : use.calls_since_miss + 1;
    use.repeated_misses += call.has_created && !is_new ? 1 : 0;
  }
  return use;
}

}  // namespace

std::optional<Finding> shape_cache(Analysis& analysis) {
  // Each shape holds memory, so a cache of more would trade one fault for another.
  constexpr size_t kMostShapesToKeep = 64;
  if (!main_traits(analysis.trace.facts).caches_by_shape) return std::nullopt;
  const ShapeUse use = shape_use(analysis);
  if (use.shapes < 2 || use.misses == 0) return std::nullopt;
  Claim claim =
      analysis.take_conversions([](const Conversion& c) { return c.cause == Cause::Repacked; });
  for (const CacheAccess& access : analysis.cache.accesses()) {
    if (access.reason != MissReason::None || !analysis.trace.descriptor(access.event).is_reorder)
      analysis.take_creation(claim, access.event);
  }
  // Each shape was set up once, and that is over.
  if (use.repeated_misses == 0 && 2 * use.calls_since_miss > use.calls) return std::nullopt;
  std::vector<Change> changes{{Change::Kind::PadInputs}};
  if (2 * use.shapes <= static_cast<size_t>(use.calls) && use.repeated_misses > 0 &&
      use.shapes <= kMostShapesToKeep)
    changes.insert(changes.begin(),
                   {Change::Kind::SetShapeCache, static_cast<int64_t>(use.shapes)});
  return Finding{
      .saving_ms = claim.saving_ms,
      .where = analysis.where(claim),
      .evidence = fmt::format(
          "The model keeps its primitives and packed weights for only a few input shapes, ten by "
          "default. It got {}, so {} of {} made them anew, {} of those for a shape that had come "
          "before.",
          counted(use.shapes, "shape"), use.misses,
          counted(static_cast<uint64_t>(use.calls), "call"), use.repeated_misses),
      .changes = changes,
      .rows = MissRows{}};
}

std::optional<Finding> shape_cache_memory(const Analysis& analysis) {
  constexpr double kLeastShareOfPeak = 0.1;
  const Trace& trace = analysis.trace;
  const ShapeUse use = shape_use(analysis);
  const auto peak_mb = trace.facts.peak_rss_mb.only();
  if (use.shapes < 2 || !peak_mb || trace.processes.size() > 1) return std::nullopt;
  // The latest sample before then, so that the growth is not too low.
  double first_mb = 0;
  for (const Sample& sample : trace.samples) {
    if (sample.time_ns <= use.first_call_end_ns) first_mb = to_mb(sample.resident_bytes);
  }
  if (first_mb == 0 || *peak_mb - first_mb < kLeastShareOfPeak * *peak_mb) return std::nullopt;
  return Finding{.saving_mb = *peak_mb - first_mb,
                 .basis = kUpperBound,
                 .where = {{"the model's cache of input shapes"}},
                 .evidence = fmt::format(
                     "The process grew from {:.0f} to {:.0f} MB while the model got {}. It keeps "
                     "packed weights and buffers for each shape in its cache.",
                     first_mb, *peak_mb, counted(use.shapes, "input shape")),
                 .changes = {{Change::Kind::SetShapeCache, 1}},
                 .rows = MissRows{}};
}

}  // namespace opscope::advice
