#include <fmt/core.h>

#include <algorithm>

#include "layouts/layout.hpp"
#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/isa.hpp"
#include "traces/text.hpp"

namespace opscope::advice {
namespace {

/// Takes from each execution the share that `share_of` gives its descriptor.
Claim take_by_descriptor(Inquiry& inquiry, const std::function<double(const Descriptor&)>& share_of,
                         Ranking* impls = nullptr) {
  std::vector<double> shares;
  for (const Descriptor& descriptor : inquiry.trace.descriptors)
    shares.push_back(descriptor.is_reorder ? 0 : share_of(descriptor));
  Claim claim;
  if (std::ranges::all_of(shares, [](double share) { return share <= 0; })) return claim;
  inquiry.for_each_compute([&](uint32_t event) {
    const double share = shares[inquiry.trace.events.subject[event]];
    if (share > 0 && inquiry.take(claim, event, share) && impls != nullptr) {
      impls->add(inquiry.trace.descriptor(event).impl, inquiry.trace.events.duration_ms[event]);
    }
  });
  return claim;
}

bool is_reference(const Descriptor& descriptor) {
  return std::ranges::any_of(split(descriptor.impl, ':'),
                             [](std::string_view part) { return part.starts_with("ref"); });
}

/// The reasons that oneDNN gave against its faster kernels. A wrong ISA is no news.
std::string refusals_text(const Inquiry& inquiry, const Claim& claim) {
  if (std::ranges::all_of(inquiry.trace.descriptors, &std::vector<Refusal>::empty,
                          &Descriptor::refusals)) {
    return " To see why oneDNN (3.2 or later) passed over the others, record with --dispatch, or "
           "log with ONEDNN_VERBOSE=2,dispatch.";
  }
  Ranking reasons;
  for (const auto& [key, place] : claim.places) {
    for (const Refusal& refusal : inquiry.trace.descriptor(place.first).refusals) {
      if (!contains(refusal.reason, "isa")) reasons.add(refusal.reason, place.second);
    }
  }
  return reasons.empty() ? "" : " oneDNN passed over the others because of: " + reasons.top() + ".";
}

}  // namespace

std::optional<Finding> emulated_precision(Inquiry& inquiry) {
  // oneDNN's manual puts emulated bf16 at three to four times f32's time.
  constexpr double kSavedInF32 = 2.0 / 3;
  const std::string_view isa = inquiry.trace.environment.get("isa");
  if (!contains(isa, "Intel")) return std::nullopt;
  std::string type;
  const Claim claim = take_by_descriptor(inquiry, [&](const Descriptor& d) {
    const TensorDesc* source = d.source();
    const bool emulated = source != nullptr && d.engine.starts_with("cpu") && d.flops() &&
                          ((source->type == "bf16" && !isa_has_bf16(isa)) ||
                           (source->type == "f16" && !isa_has_f16(isa)));
    if (emulated) type = source->type;
    return emulated ? kSavedInF32 : 0;
  });
  if (claim.events == 0) return std::nullopt;
  const Environment& environment = inquiry.trace.environment;
  const bool is_capped = !environment.get("env.ONEDNN_MAX_CPU_ISA").empty() ||
                         !environment.get("env.DNNL_MAX_CPU_ISA").empty();
  return Finding{claim.saving_ms,
                 false,
                 inquiry.where(claim),
                 fmt::format("{} in {}, which \"{}\" has no instructions for{}. The saving assumes "
                             "that f32 is three times as fast.",
                             inquiry.how_many(claim.events, "primitive"), type, isa,
                             is_capped ? " (ONEDNN_MAX_CPU_ISA caps it)" : ""),
                 {"run in f32 on this CPU.",
                  "remove torch.autocast, and keep the model in f32.\n  model = model.float()"}};
}

std::optional<Finding> reference_kernel(Inquiry& inquiry) {
  constexpr double kLeastShare = 0.01;
  Ranking impls;
  const Claim claim = take_by_descriptor(
      inquiry, [](const Descriptor& d) { return is_reference(d) ? 1 : 0; }, &impls);
  if (claim.saving_ms <= kLeastShare * inquiry.whole_ms()) return std::nullopt;
  return Finding{claim.saving_ms,
                 true,
                 inquiry.where(claim),
                 fmt::format("{} on oneDNN's unoptimised fallback ({}).{}",
                             inquiry.how_many(claim.events, "primitive"), impls.top(),
                             refusals_text(inquiry, claim)),
                 {"let the primitive choose its layouts (format_tag::any), use f32, or run an "
                  "unusual post-op on its own. If it is new, report it to oneDNN."}};
}

std::optional<Finding> channel_padding(Inquiry& inquiry) {
  constexpr double kWorthNoting = 0.2;  // a quarter more channels than are real
  const Claim claim = take_by_descriptor(inquiry, [](const Descriptor& d) {
    if (!d.kind.ends_with("convolution") || d.source() == nullptr || d.destination() == nullptr)
      return 0.0;
    const double in = padding_share(*d.source()).value_or(0);
    const double out = padding_share(*d.destination()).value_or(0);
    if (std::max(in, out) <= kWorthNoting) return 0.0;
    return d.size("g").value_or(1) > 1 ? std::max(in, out) : 1 - (1 - in) * (1 - out);
  });
  if (claim.events == 0) return std::nullopt;
  return Finding{
      claim.saving_ms,
      true,
      inquiry.where(claim),
      inquiry.how_many(claim.events, "convolution") +
          " whose channels are padded by over a quarter to fill a block, and so compute on zeros.",
      {"make the channel counts multiples of 8 (AVX2) or 16 (AVX-512), which changes the model: "
       "rounding down saves time, and rounding up is free. Or try channels-last, which does not "
       "pad."}};
}

}  // namespace opscope::advice
