#include <fmt/core.h>

#include <algorithm>

#include "layouts/layout.hpp"
#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// Takes from each execution the share that `share_of` gives its descriptor.
Claim take_by_descriptor(Analysis& analysis,
                         const std::function<double(const Descriptor&)>& share_of,
                         Ranking* impls = nullptr) {
  std::vector<double> shares;
  for (const Descriptor& descriptor : analysis.trace.descriptors)
    shares.push_back(descriptor.is_reorder ? 0 : share_of(descriptor));
  Claim claim;
  if (std::ranges::all_of(shares, [](double share) { return share <= 0; })) return claim;
  analysis.for_each_compute([&](uint32_t event) {
    const double share = shares[analysis.trace.events.subject[event]];
    if (share > 0 && analysis.take(claim, event, share) && impls != nullptr) {
      impls->add(analysis.trace.descriptor(event).impl.text,
                 analysis.trace.events.duration_ms[event]);
    }
  });
  return claim;
}

/// The reasons that oneDNN gave against its faster kernels. A wrong ISA is no news.
std::string refusals_text(const Analysis& analysis, const Claim& claim) {
  if (std::ranges::all_of(analysis.trace.descriptors, &std::vector<Refusal>::empty,
                          &Descriptor::refusals)) {
    return " To see why oneDNN (3.2 or later) passed over the others, record with --dispatch, or "
           "log with ONEDNN_VERBOSE=2,dispatch.";
  }
  Ranking reasons;
  for (const auto& [key, place] : claim.places) {
    for (const Refusal& refusal : analysis.trace.descriptor(place.example_event).refusals) {
      if (!contains(refusal.reason, "isa")) reasons.add(refusal.reason, place.saving_ms);
    }
  }
  return reasons.empty()
             ? ""
             : " oneDNN passed over the others because of: " + reasons.top().text() + ".";
}

/// The claim's costliest primitive.
const Descriptor& main_descriptor(const Analysis& analysis, const Claim& claim) {
  const auto place = std::ranges::max_element(
      claim.places, {}, [](const auto& entry) { return entry.second.saving_ms; });
  return analysis.trace.descriptor(place->second.example_event);
}

/// The mean time of each descriptor's executions; 0 for one that has none.
std::vector<double> mean_times(const Trace& trace) {
  std::vector<double> ms(trace.descriptors.size()), calls(ms.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Execution) continue;
    const uint32_t id = trace.events.subject[event];
    ms[id] += (trace.events.duration_ms[event] - ms[id]) / ++calls[id];
  }
  return ms;
}

bool has_chosen_weights(const Descriptor& d) {
  return d.tensor("wei") != nullptr && d.tensor("wei")->was_any;
}

/// The same problem on a fast kernel, if the trace has that too, and its time.
std::pair<const Descriptor*, double> fast_twin(const Trace& trace, const Descriptor& slow) {
  const std::vector<double> ms = mean_times(trace);
  for (size_t i = 0; i < ms.size(); ++i) {
    const Descriptor& d = trace.descriptors[i];
    if (ms[i] > 0 && !d.impl.is_reference && d.kind == slow.kind && d.shape == slow.shape &&
        d.propagation == slow.propagation && d.attributes.text == slow.attributes.text &&
        std::ranges::equal(d.tensors, slow.tensors, {}, &TensorDesc::type, &TensorDesc::type))
      return {&d, ms[i]};
  }
  return {};
}

/// AMX multiplies bf16 and int8, and on most processors neither f32 nor f16.
std::optional<Finding> amx_unused(Analysis& analysis) {
  constexpr double kLeastShare = 0.2;
  const Trace& trace = analysis.trace;
  if (!trace.facts.isa.only().value_or(Isa()).has_amx &&
      std::ranges::none_of(trace.descriptors, [](const Descriptor& d) { return d.impl.uses_amx; }))
    return std::nullopt;
  const auto is_passed_over = [](const Descriptor& d) {
    return d.is_product() && d.engine == Engine::Cpu && !d.impl.uses_amx && d.source() != nullptr &&
           d.source()->type.is_any_of(DataType::F32, DataType::F16);
  };
  const std::vector<double> ms = mean_times(trace);
  std::map<std::string_view, double> bf16_ms;  // by shape
  for (size_t i = 0; i < ms.size(); ++i) {
    const Descriptor& d = trace.descriptors[i];
    if (d.impl.uses_amx && d.is_product() && ms[i] > 0 && d.source() != nullptr &&
        d.source()->type == DataType::Bf16)
      bf16_ms[d.shape] = ms[i];
  }
  double all_ms = 0;
  analysis.for_each_compute([&](uint32_t event) {
    if (is_passed_over(trace.descriptor(event))) all_ms += trace.events.duration_ms[event];
  });
  if (all_ms <= kLeastShare * analysis.whole_ms()) return std::nullopt;
  Claim claim;
  double saving_ms = 0;
  bool has_twins = true;
  analysis.for_each_compute([&](uint32_t event) {
    const Descriptor& d = trace.descriptor(event);
    if (!is_passed_over(d) || !analysis.take(claim, event)) return;
    const auto twin = bf16_ms.find(d.shape);
    has_twins &= twin != bf16_ms.end();
    if (has_twins) saving_ms += trace.events.duration_ms[event] - twin->second;
  });
  if (claim.events == 0) return std::nullopt;
  const std::string type = main_descriptor(analysis, claim).source()->type.text;
  return Finding{
      .saving_ms = has_twins ? std::optional(saving_ms) : std::nullopt,
      .where = analysis.where(claim),
      .evidence = fmt::format("{} in {} without AMX, which this processor has and would use for "
                              "bf16. They take {} of the time.",
                              analysis.how_many(claim.events, "product"), type,
                              format_percent(all_ms / analysis.whole_ms())),
      .caveat = has_twins ? "The saving is from products of the same shapes that ran in bf16." : "",
      .changes = {{Change::Kind::RunInBf16}},
      .rows = ReportRows{GroupKey::Impl}};
}

}  // namespace

std::optional<Finding> emulated_precision(Analysis& analysis) {
  // oneDNN's manual puts emulated bf16 at three to four times f32's time.
  constexpr double kSavedInF32 = 2.0 / 3;
  const Facts& facts = analysis.trace.facts;
  if (!facts.isa || !facts.isa.all().front().is_x86) return std::nullopt;
  const auto any_has = [&](bool Isa::* feature) {
    return std::ranges::any_of(facts.isa.all(), feature);
  };
  std::string type;
  const Claim claim = take_by_descriptor(analysis, [&](const Descriptor& d) {
    const TensorDesc* source = d.source();
    const bool emulated = source != nullptr && d.engine == Engine::Cpu && d.flops() &&
                          ((source->type == DataType::Bf16 && !any_has(&Isa::has_bf16)) ||
                           (source->type == DataType::F16 && !any_has(&Isa::has_f16)));
    if (emulated) type = source->type.text;
    return emulated ? kSavedInF32 : 0;
  });
  if (claim.events == 0) return std::nullopt;
  const bool is_capped = !facts.onednn_setting("MAX_CPU_ISA").empty();
  return Finding{
      .saving_ms = claim.saving_ms,
      .range = {{0, claim.saving_ms / kSavedInF32}},
      .where = analysis.where(claim),
      .evidence = fmt::format("{} in {}, which \"{}\" has no instructions for{}.",
                              analysis.how_many(claim.events, "primitive"), type, facts.isa.text(),
                              is_capped ? " (ONEDNN_MAX_CPU_ISA caps it)" : ""),
      .changes = {{Change::Kind::RunInF32}},
      .rows = ReportRows{GroupKey::Dtype, {type}}};
}

std::optional<Finding> reference_kernel(Analysis& analysis) {
  constexpr double kLeastShare = 0.01;
  Ranking impls;
  const Claim claim = take_by_descriptor(
      analysis, [](const Descriptor& d) { return d.impl.is_reference ? 1 : 0; }, &impls);
  if (claim.saving_ms <= kLeastShare * analysis.whole_ms()) return std::nullopt;
  const Descriptor& slow = main_descriptor(analysis, claim);
  const auto [twin, twin_ms] = fast_twin(analysis.trace, slow);
  const bool is_any_to_blame =
      twin != nullptr && has_chosen_weights(slow) && !has_chosen_weights(*twin);
  std::string reason = refusals_text(analysis, claim);
  if (twin != nullptr) {
    reason =
        fmt::format(
            " The same problem took {} on {}{}.", format_duration(twin_ms), twin->impl.text,
            is_any_to_blame
                ? fmt::format(", where the weights' layout was given as {} and not left as any",
                              twin->tensor("wei")->layout())
                : "") +
        (is_any_to_blame ? "" : reason);
  }
  std::vector<Change> changes{
      {.kind = Change::Kind::LeaveReferenceKernel, .has_chosen_layouts = has_chosen_weights(slow)}};
  if (is_any_to_blame) changes.insert(changes.begin(), {Change::Kind::GiveWeightsPlainLayout});
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kUpperBound,
                 .where = analysis.where(claim),
                 .evidence = fmt::format("{} on oneDNN's unoptimised fallback ({}).{}",
                                         analysis.how_many(claim.events, "primitive"),
                                         impls.top().text(), reason),
                 .changes = changes,
                 .rows = ReportRows{GroupKey::Impl, impls.top().names}};
}

std::optional<Finding> isa_unused(Analysis& analysis) {
  const Facts& facts = analysis.trace.facts;
  const Isa used = facts.isa.only().value_or(Isa()), offered = facts.cpu_isa.only().value_or(Isa());
  const std::string cap = facts.onednn_setting("MAX_CPU_ISA");
  if (cap.empty() || used.flops_per_instruction == 0 ||
      used.flops_per_instruction >= offered.flops_per_instruction)
    return amx_unused(analysis);
  const double share = 1 - 1.0 * used.flops_per_instruction / offered.flops_per_instruction;
  const Claim claim =
      take_by_descriptor(analysis, [&](const Descriptor& d) { return d.flops() ? share : 0; });
  if (claim.events == 0) return std::nullopt;
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = kGross,
      .where = analysis.where(claim),
      .evidence = fmt::format("ONEDNN_MAX_CPU_ISA={} holds {} to \"{}\", on a processor with {}.",
                              cap, analysis.how_many(claim.events, "primitive"), facts.isa.text(),
                              facts.cpu_isa.text()),
      .caveat = "The saving is highest if speed goes with the width of the instructions.",
      .changes = {{Change::Kind::LiftIsaCap}},
      .rows = ReportRows{GroupKey::Impl}};
}

std::optional<Finding> channel_padding(Analysis& analysis) {
  constexpr double kWorthNoting = 0.2;  // a quarter more channels than are real
  const Claim claim = take_by_descriptor(analysis, [](const Descriptor& d) {
    if (!d.is_convolution() || d.source() == nullptr || d.destination() == nullptr) return 0.0;
    const double in = padding_share(*d.source()).value_or(0);
    const double out = padding_share(*d.destination()).value_or(0);
    if (std::max(in, out) <= kWorthNoting) return 0.0;
    return d.size("g").value_or(1) > 1 ? std::max(in, out) : 1 - (1 - in) * (1 - out);
  });
  if (claim.events == 0) return std::nullopt;
  return Finding{
      .saving_ms = claim.saving_ms,
      .basis = kGross,
      .where = analysis.where(claim),
      .evidence =
          analysis.how_many(claim.events, "convolution") +
          " whose channels are padded by over a quarter to fill a block, and so compute on zeros.",
      .changes = {{Change::Kind::AlignChannels}},
      .rows = ReportRows{GroupKey::Shape, {"convolution"}}};
}

}  // namespace opscope::advice
