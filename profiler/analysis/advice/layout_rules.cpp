#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "layouts/names.hpp"
#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

struct Speed {
  double bytes = 0, median_ms = 0;
  double rate() const { return bytes / median_ms; }
};

std::map<uint32_t, Speed> reorder_speeds(const Inquiry& inquiry) {
  std::map<uint32_t, std::vector<double>> times;
  for (const Conversion& c : inquiry.conversions.all) {
    if (inquiry.scope.holds(inquiry.profile, c.event)) {
      times[inquiry.trace.events.subject[c.event]].push_back(
          inquiry.trace.events.duration_ms[c.event]);
    }
  }
  std::map<uint32_t, Speed> speeds;
  for (auto& [descriptor, samples] : times) {
    const Speed speed{moved_bytes(inquiry.trace.descriptors[descriptor]).value_or(0),
                      median(std::move(samples)).value_or(0)};
    if (speed.bytes > 0 && speed.median_ms > 0) speeds[descriptor] = speed;
  }
  return speeds;
}

/// In bytes per ms, of the other reorders of about this size.
std::optional<double> typical_rate(const std::map<uint32_t, Speed>& speeds, double bytes,
                                   uint32_t except) {
  constexpr double kSimilar = 4;
  constexpr size_t kEnough = 256;
  std::vector<double> rates;
  for (const auto& [descriptor, speed] : speeds) {
    if (descriptor != except && speed.bytes < kSimilar * bytes && kSimilar * speed.bytes > bytes)
      rates.push_back(speed.rate());
    if (rates.size() == kEnough) break;
  }
  return median(std::move(rates));
}

/// Pooling has no vectorised kernel for NCHW. In the kernels' layout it runs at a reorder's speed.
void take_plain_pooling(Inquiry& inquiry, Claim& claim) {
  const auto speeds = reorder_speeds(inquiry);
  std::map<uint32_t, std::optional<double>> floor_ms;
  inquiry.for_each_compute([&](uint32_t event) {
    const Descriptor& descriptor = inquiry.trace.descriptor(event);
    if (!descriptor.impl.is_nchw_pooling) return;
    const auto [floor, added] = floor_ms.try_emplace(inquiry.trace.events.subject[event]);
    const double bytes = added ? moved_bytes(descriptor).value_or(0) : 0;
    if (const auto rate = added ? typical_rate(speeds, bytes, kNone) : std::nullopt)
      floor->second = bytes / *rate;
    const double ms = inquiry.trace.events.duration_ms[event];
    if (floor->second && *floor->second < ms) inquiry.take(claim, event, 1 - *floor->second / ms);
  });
}

bool normalizes_in_nchw(const Inquiry& inquiry) {
  bool found = false;
  inquiry.for_each_compute([&](uint32_t event) {
    found = found || inquiry.trace.descriptor(event).impl.is_nchw_normalization;
  });
  return found;
}

}  // namespace

std::optional<Finding> layout_round_trips(Inquiry& inquiry) {
  const Conversion* example = nullptr;
  Claim claim =
      inquiry.take_conversions([](const Conversion& c) { return c.cause == Cause::RoundTrip; },
                               [&](const Conversion& c) { example = &c; });
  if (example == nullptr) return std::nullopt;
  const auto [from, to] = shown_names(inquiry.trace, *example);
  const int64_t reorders = claim.events;
  take_plain_pooling(inquiry, claim);
  // Those events are left to fusion, which removes them whole. They can gain more than the
  // reorders.
  const bool may_save_more = normalizes_in_nchw(inquiry);
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = may_save_more ? Finding::Basis::Estimate : kUpperBound,
      .where = inquiry.where(claim),
      .evidence = fmt::format(
          "{} between {} and {}: each op converts its result back, and the next converts it "
          "again.{}{}",
          inquiry.how_many(reorders, "reorder"), from, to,
          claim.events > reorders ? " Pooling runs on a slow NCHW kernel in between." : "",
          may_save_more
              ? " Batch normalization runs in NCHW, and may gain more than the reorders take."
              : ""),
      .caveat =
          "The saving leaves out that kernels can be faster or slower in another layout, so "
          "measure it with `opscope ab`.",
      .changes = {{Change::Kind::KeepLayoutBetweenOps}},
      .rows = ConversionRows{Cause::RoundTrip},
      .replayed = Finding::Replayed::AsLayouts};
}

std::optional<Finding> op_breaks_layout(Inquiry& inquiry) {
  const Facts& facts = inquiry.trace.facts;
  // A plan converts where that was measured to pay.
  if (facts.layout == RunnerLayout::Planned && !facts.reference_ops) return std::nullopt;
  Ranking culprits;
  const Claim claim = inquiry.take_conversions(
      [](const Conversion& c) { return c.cause == Cause::LayoutBreak; },
      [&](const Conversion& c) {
        culprits.add(culprit_name(inquiry.trace, inquiry.profile.nesting, c),
                     inquiry.trace.events.duration_ms[c.event]);
      });
  if (culprits.empty()) return std::nullopt;
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kUpperBound,
                 .where = culprits.top(),
                 .evidence = fmt::format(
                     "{} around ops that do not take their neighbours' layout, most at {}.",
                     inquiry.how_many(claim.events, "reorder"), inquiry.where(claim).text()),
                 .changes = {{Change::Kind::ReplaceLayoutBreaker}},
                 .rows = ConversionRows{Cause::LayoutBreak}};
}

std::optional<Finding> type_round_trips(Inquiry& inquiry) {
  const auto types_of = [&](const Conversion& c) {
    const Descriptor& reorder = inquiry.trace.descriptor(c.event);
    return std::pair<std::string_view, std::string_view>(reorder.source()->type.text,
                                                         reorder.destination()->type.text);
  };
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const Conversion& c : inquiry.conversions.all) {
    if (c.cause == Cause::TypeConversion && inquiry.is_open(c.event)) seen.insert(types_of(c));
  }
  std::pair<std::string_view, std::string_view> example;
  const Claim claim = inquiry.take_conversions(
      [&](const Conversion& c) {
        return c.cause == Cause::TypeConversion &&
               seen.contains({types_of(c).second, types_of(c).first});
      },
      [&](const Conversion& c) { example = types_of(c); });
  if (claim.events == 0) return std::nullopt;
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = kUpperBound,
      .where = inquiry.where(claim),
      .evidence = fmt::format(
          "{} between {} and {} inside the model. Ops whose type changes may get slower.",
          inquiry.how_many(claim.events, "conversion"), example.first, example.second),
      .changes = {{Change::Kind::KeepOneDataType}},
      .rows = ConversionRows{Cause::TypeConversion}};
}

std::optional<Finding> slow_reorder(Inquiry& inquiry) {
  constexpr double kSlowFactor = 10;
  constexpr double kShortestMs = 0.02;  // below this the call itself takes the time
  Claim claim =
      inquiry.take_conversions([](const Conversion& c) { return c.cause == Cause::Copy; });
  const int64_t copies = claim.events;
  const auto speeds = reorder_speeds(inquiry);
  std::map<uint32_t, double> wasted_share;
  for (const auto& [descriptor, speed] : speeds) {
    const auto typical = speed.median_ms >= kShortestMs
                             ? typical_rate(speeds, speed.bytes, descriptor)
                             : std::nullopt;
    if (typical && kSlowFactor * speed.rate() < *typical)
      wasted_share[descriptor] = 1 - speed.rate() / *typical;
  }
  for (const Conversion& c : inquiry.conversions.all) {
    const auto share = wasted_share.find(inquiry.trace.events.subject[c.event]);
    if (share != wasted_share.end()) inquiry.take(claim, c.event, share->second);
  }
  if (claim.events == 0) return std::nullopt;
  std::vector<std::string> evidence;
  std::vector<Change> changes;
  if (claim.events > copies) {
    evidence.push_back(inquiry.how_many(claim.events - copies, "reorder") +
                       " at under a tenth of the speed of others of that size.");
    changes.push_back({Change::Kind::AlignReorderedChannels});
  }
  if (copies > 0) {
    evidence.push_back(inquiry.how_many(copies, "plain copy", "plain copies") +
                       ", which the framework may need.");
    changes.push_back({Change::Kind::WriteInPlace});
  }
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kUpperBound,
                 .where = inquiry.where(claim),
                 .evidence = join(evidence, " "),
                 .changes = changes,
                 .rows = ConversionRows{}};
}

}  // namespace opscope::advice
