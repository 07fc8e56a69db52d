#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "layouts/layout.hpp"
#include "layouts/names.hpp"
#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

struct Speed {
  double bytes = 0, median_ms = 0;
  double rate() const { return bytes / median_ms; }
};

std::map<uint32_t, Speed> reorder_speeds(const Analysis& analysis) {
  std::map<uint32_t, std::vector<double>> times;
  for (const Conversion& c : analysis.conversions.all) {
    if (analysis.scope.holds(analysis.profile, c.event)) {
      times[analysis.trace.events.subject[c.event]].push_back(
          analysis.trace.events.duration_ms[c.event]);
    }
  }
  std::map<uint32_t, Speed> speeds;
  for (auto& [descriptor, samples] : times) {
    const Speed speed{moved_bytes(analysis.trace.descriptors[descriptor]).value_or(0),
                      median(std::move(samples)).value_or(0)};
    if (speed.bytes > 0 && speed.median_ms > 0) speeds[descriptor] = speed;
  }
  return speeds;
}

/// The reorders that run at under a tenth of the speed of others of about their size, each with the
/// share of its time that is lost.
std::map<uint32_t, double> slow_shares(const std::map<uint32_t, Speed>& speeds) {
  constexpr double kSlowFactor = 10, kSimilar = 4;
  constexpr double kShortestMs = 0.02;  // below this the call itself takes the time
  constexpr ptrdiff_t kEnough = 32;
  std::vector<std::pair<uint32_t, Speed>> by_size(speeds.begin(), speeds.end());
  const auto bytes = [](const auto& entry) { return entry.second.bytes; };
  std::ranges::stable_sort(by_size, {}, bytes);
  std::map<uint32_t, double> shares;
  for (const auto& [descriptor, speed] : by_size) {
    if (speed.median_ms < kShortestMs) continue;
    const auto first = std::ranges::upper_bound(by_size, speed.bytes / kSimilar, {}, bytes);
    const ptrdiff_t count =
        std::ranges::lower_bound(by_size, speed.bytes * kSimilar, {}, bytes) - first;
    std::vector<double> rates;
    for (ptrdiff_t i = 0; i < count; i += count / kEnough + 1) {
      if (first[i].first != descriptor) rates.push_back(first[i].second.rate());
    }
    const auto typical = median(std::move(rates));
    if (typical && kSlowFactor * speed.rate() < *typical)
      shares[descriptor] = 1 - speed.rate() / *typical;
  }
  return shares;
}

bool runs_any(const Analysis& analysis, bool Implementation::* trait) {
  bool found = false;
  analysis.for_each_compute(
      [&](uint32_t event) { found = found || analysis.trace.descriptor(event).impl.*trait; });
  return found;
}

/// Of all but convolutions, products and reorders: what may be faster in another layout.
double time_between_kernels(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  double ms = 0;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (!analysis.profile.nesting.is_unit(event) || !analysis.is_open(event)) continue;
    const bool is_kernel =
        is_primitive(trace.events.kind[event])
            ? trace.descriptor(event).is_reorder || trace.descriptor(event).flops()
            : trace.label(event).op_class() == OpClass::Convolution ||
                  trace.label(event).op_class() == OpClass::Product;
    ms += is_kernel ? 0 : trace.events.duration_ms[event];
  }
  return ms;
}

bool is_padded(const Descriptor& reorder) {
  return std::ranges::any_of(reorder.tensors,
                             [](const TensorDesc& tensor) { return padding_share(tensor) > 0; });
}

}  // namespace

std::optional<Finding> layout_round_trips(Analysis& analysis) {
  const Conversion* example = nullptr;
  const Claim claim =
      analysis.take_conversions([](const Conversion& c) { return c.cause == Cause::RoundTrip; },
                                [&](const Conversion& c) { example = &c; });
  if (example == nullptr) return std::nullopt;
  const auto [from, to] = shown_names(analysis.trace, *example);
  const bool pools = runs_any(analysis, &Implementation::is_nchw_pooling);
  const bool normalizes = runs_any(analysis, &Implementation::is_nchw_normalization);
  return Finding{
      .saving_ms = claim.saving_ms,
      .beside_ms = time_between_kernels(analysis),
      .basis = kGross,
      .where = analysis.where(claim),
      .evidence = fmt::format(
          "{} between {} and {}: each op converts its result back, and the next converts it "
          "again.{}{}",
          analysis.how_many(claim.events, "reorder"), from, to,
          pools ? " Pooling runs on a slow NCHW kernel, and may gain more than the reorders take."
                : "",
          normalizes
              ? " Batch normalization runs in NCHW, and may gain more than the reorders take."
              : ""),
      .caveat =
          "Kernels can be faster or slower in another layout, so "
          "measure it with `opscope tune` or `opscope ab`.",
      .changes = {analysis.change_for(Change::Kind::KeepLayoutBetweenOps, claim)},
      .rows = ConversionRows{Cause::RoundTrip},
      .replayed = Finding::Replayed::AsLayouts};
}

std::optional<Finding> op_breaks_layout(Analysis& analysis) {
  const Facts& facts = analysis.trace.facts;
  // A plan converts where that was measured to pay.
  if (facts.layout == RunnerLayout::Planned && !facts.reference_ops) return std::nullopt;
  Ranking culprits;
  std::set<uint32_t> breakers;
  Claim claim = analysis.take_conversions(
      [](const Conversion& c) { return c.cause == Cause::LayoutBreak; },
      [&](const Conversion& c) {
        culprits.add(culprit_name(analysis.trace, analysis.profile.nesting, c),
                     analysis.trace.events.duration_ms[c.event]);
        if (c.culprit != kNone) breakers.insert(c.culprit);
      });
  for (const ConversionOp& op : analysis.conversions.ops) {
    if (op.cause != Cause::LayoutBreak || op.reorder != kNone || !analysis.take(claim, op.op))
      continue;
    culprits.add(analysis.trace.label(op.culprit).name, analysis.trace.events.duration_ms[op.op]);
    breakers.insert(op.culprit);
  }
  if (culprits.empty()) return std::nullopt;
  double breakers_ms = 0;
  for (const uint32_t event : breakers) breakers_ms += analysis.trace.events.duration_ms[event];
  return Finding{.saving_ms = claim.saving_ms,
                 .beside_ms = breakers_ms,
                 .basis = kGross,
                 .where = culprits.top(),
                 .evidence = fmt::format(
                     "{} around ops that do not take their neighbours' layout, most at {}.",
                     analysis.how_many(claim.events, "reorder"), analysis.where(claim).text()),
                 .changes = {analysis.change_for(Change::Kind::ReplaceLayoutBreaker, claim)},
                 .rows = ConversionRows{Cause::LayoutBreak}};
}

std::optional<Finding> transposes(Analysis& analysis) {
  const Claim claim =
      analysis.take_conversions([](const Conversion& c) { return c.cause == Cause::Transpose; });
  if (claim.events == 0) return std::nullopt;
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kGross,
                 .where = analysis.where(claim),
                 .evidence = analysis.how_many(claim.events, "plain transpose") +
                             " around a matmul, which accepts either order of its inputs.",
                 .caveat = "The matmul itself can be slower on a transposed input, so measure it.",
                 .changes = {{Change::Kind::SkipTranspose}},
                 .rows = ConversionRows{Cause::Transpose}};
}

std::optional<Finding> type_round_trips(Analysis& analysis) {
  const auto types_of = [&](const Conversion& c) {
    const Descriptor& reorder = analysis.trace.descriptor(c.event);
    return std::pair<std::string_view, std::string_view>(reorder.source()->type.text,
                                                         reorder.destination()->type.text);
  };
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Conversion& c : analysis.conversions.all) {
    if (c.cause == Cause::TypeConversion && analysis.is_open(c.event)) seen.insert(types_of(c));
  }
  std::pair<std::string_view, std::string_view> example;
  const Claim claim = analysis.take_conversions(
      [&](const Conversion& c) {
        return c.cause == Cause::TypeConversion &&
               seen.contains({types_of(c).second, types_of(c).first});
      },
      [&](const Conversion& c) { example = types_of(c); });
  if (claim.events == 0) return std::nullopt;
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = kGross,
      .where = analysis.where(claim),
      .evidence = fmt::format(
          "{} between {} and {} inside the model. Ops whose type changes may get slower.",
          analysis.how_many(claim.events, "conversion"), example.first, example.second),
      .changes = {{Change::Kind::KeepOneDataType}},
      .rows = ConversionRows{Cause::TypeConversion}};
}

std::optional<Finding> slow_reorder(Analysis& analysis) {
  Claim claim =
      analysis.take_conversions([](const Conversion& c) { return c.cause == Cause::Copy; });
  const int64_t copies = claim.events;
  const auto wasted_share = slow_shares(reorder_speeds(analysis));
  bool pads = false;
  for (const Conversion& c : analysis.conversions.all) {
    const auto share = wasted_share.find(analysis.trace.events.subject[c.event]);
    if (share != wasted_share.end() && analysis.take(claim, c.event, share->second))
      pads = pads || is_padded(analysis.trace.descriptor(c.event));
  }
  if (claim.events == 0) return std::nullopt;
  std::vector<std::string> evidence;
  std::vector<Change> changes;
  if (claim.events > copies) {
    evidence.push_back(analysis.how_many(claim.events - copies, "reorder") +
                       " at under a tenth of the speed of others of that size.");
    changes.push_back(
        {pads ? Change::Kind::AlignReorderedChannels : Change::Kind::ReportSlowReorder});
  }
  if (copies > 0) {
    evidence.push_back(analysis.how_many(copies, "plain copy", "plain copies") +
                       ", which the framework may need.");
    changes.push_back({Change::Kind::WriteInPlace});
  }
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kGross,
                 .where = analysis.where(claim),
                 .evidence = join(evidence, " "),
                 .changes = changes,
                 .rows = ConversionRows{}};
}

}  // namespace opscope::advice
