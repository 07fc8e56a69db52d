// Ops whose arithmetic is slower than this machine allows.

#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/common/roofline.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

constexpr double kLargeShare = 0.2;
constexpr std::string_view kShapesWouldTell = "`record --shapes` would narrow the saving down.";

/// Some ops, and the least time that this machine could do their work in, in f32.
class OpsAndRoofline {
 public:
  OpsAndRoofline(const Analysis& analysis, const std::function<bool(uint32_t op)>& is_chosen) {
    const Trace& trace = analysis.trace;
    analysis.for_each_op([&](uint32_t op) {
      if (!is_chosen(op)) return;
      ops.push_back(op);
      ms += trace.events.duration_ms[op];
    });
    if (ms < kLargeShare * analysis.whole_ms()) ops.clear();
    if (ops.empty() || !trace.has_op_inputs()) return;
    const auto by_op = work_per_op(analysis.profile);
    double known_ms = 0, least_ms = 0;
    for (const uint32_t op : ops) {
      const auto found = by_op.find(op);
      if (found == by_op.end() || !found->second.bytes) continue;
      const auto [flops, bytes, type] = found->second;
      const auto own_ms = roofline_ms(
          {flops, *bytes * 4 / type_size(type).value_or(4), DataType::F32}, trace.facts);
      known_ms += own_ms ? trace.events.duration_ms[op] : 0;
      least_ms += own_ms.value_or(0);
    }
    const double cpus = usable_cpus(trace.facts).value_or(1);
    const double threads =
        std::clamp(analysis.threads_of_an_op().value_or(cpus), 1.0, std::max(cpus, 1.0));
    if (2 * known_ms > ms) roofline = least_ms * cpus / threads + ms - known_ms;
  }

  /// A fast kernel takes between once and four times the roofline.
  Finding finding(Analysis& analysis, Finding words) const {
    constexpr double kSlowestOverRoofline = 4;
    Claim claim;
    for (const uint32_t op : ops) analysis.take(claim, op);
    analysis.explain_outside(ms);
    words.where = analysis.where(claim);
    if (roofline) {
      words.evidence += fmt::format(" They reach {} of what this machine can do in f32.",
                                    format_percent(std::min(*roofline / ms, 1.0)));
    } else if (!analysis.trace.has_op_inputs()) {
      words.caveat = kShapesWouldTell;
    }
    return saving_between(roofline ? claim.saving_ms - kSlowestOverRoofline * *roofline : 0,
                          ms - roofline.value_or(0), std::move(words));
  }

  std::vector<uint32_t> ops;  ///< none unless they take a large share of the time
  double ms = 0;
  std::optional<double> roofline;
};

bool multiplies(const Label& op) {
  return op.op_class() == OpClass::Product || op.op_class() == OpClass::Convolution ||
         op.op_class() == OpClass::Attention || op.op_class() == OpClass::Recurrence;
}

/// The weights' type stands in where the inputs were not recorded.
DataType type_of_arithmetic(const Analysis& analysis, uint32_t op) {
  const Trace& trace = analysis.trace;
  DataType type = trace.facts.weights_type.only().value_or(DataType::Unknown);
  // Under autocast, the innermost op has the type that counts.
  for (uint32_t event = op;
       event < trace.events.size() && trace.events.start_ns[event] < trace.events.end_ns(op);
       ++event) {
    if (trace.events.kind[event] == EventKind::Op && analysis.profile.nesting.op(event) == op &&
        multiplies(trace.label(event)) && !trace.label(event).inputs.tensors.empty())
      type = trace.label(event).inputs.tensors[0].type;
  }
  return type;
}

bool runs_far_below_peak(const Analysis& analysis) {
  constexpr double kFar = 20;
  double ms = 0, flops = 0;
  analysis.for_each_compute([&](uint32_t event) {
    const auto own = analysis.trace.descriptor(event).flops();
    flops += own.value_or(0);
    ms += own ? analysis.trace.events.duration_ms[event] : 0;
  });
  return kFar * flops < 1e6 * ms * analysis.trace.facts.peak_gflop_per_s.only().value_or(0);
}

bool is_in_nchw(const OpInput& input) {
  return input.dims.size() == 4 && input.strides.size() == 4 && input.dims[1] > 1 &&
         input.strides[1] > input.strides[3];
}

}  // namespace

std::optional<Finding> slow_data_type(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const auto cpu = trace.facts.cpu_isa.only();
  if (!trace.has_compute || (!trace.has_op_inputs() && !trace.facts.weights_type))
    return std::nullopt;
  std::map<DataType, double> ms_by_type;
  const OpsAndRoofline slow(analysis, [&](uint32_t op) {
    if (!multiplies(trace.label(op)) || analysis.reaches_onednn(op)) return false;
    const DataType type = type_of_arithmetic(analysis, op);
    const bool is_slow =
        type == DataType::F64 || (cpu && ((type == DataType::F16 && !cpu->has_f16) ||
                                          (type == DataType::Bf16 && !cpu->has_bf16)));
    if (is_slow) ms_by_type[type] += trace.events.duration_ms[op];
    return is_slow;
  });
  if (slow.ops.empty()) return std::nullopt;
  const DataType type = std::ranges::max_element(ms_by_type, {}, [](const auto& entry) {
                          return entry.second;
                        })->first;
  return slow.finding(
      analysis, {.evidence = fmt::format(
                     "{} in {} take {} of the time. {}",
                     analysis.how_many(std::ssize(slow.ops), "product or convolution",
                                       "products and convolutions"),
                     to_string(type), format_percent(slow.ms / analysis.whole_ms()),
                     type == DataType::F64
                         ? "oneDNN has no kernels for that type, and f32 is at least twice as fast."
                         : "This processor has no arithmetic in that type."),
                 .changes = {{Change::Kind::RunInF32}}});
}

std::optional<Finding> denormals(Analysis& analysis) {
  constexpr double kCostly = 2, kMostOfTheTicks = 0.7, kFastOverRoofline = 5;
  const Trace& trace = analysis.trace;
  const double slowdown = trace.facts.denormal_slowdown.only().value_or(0);
  if (slowdown < kCostly) return std::nullopt;
  std::map<uint32_t, TickSums> by_label;
  analysis.for_each_op(
      [&](uint32_t op) { by_label[trace.events.subject[op]].add(analysis.ticks.of(op)); });
  const OpsAndRoofline slow(analysis, [&](uint32_t op) {
    const TickSums& sums = by_label[trace.events.subject[op]];
    return multiplies(trace.label(op)) && sums.denormal_ms > kMostOfTheTicks * sums.working_ms;
  });
  if (slow.ops.empty() || slow.ms < kFastOverRoofline * slow.roofline.value_or(0))
    return std::nullopt;
  const std::string cost = fmt::format(
      "This processor is {:.0f} times slower on denormals, the numbers below 1e-38.", slowdown);
  if (trace.activity.frames.empty() || !slow.roofline) {
    // Softmax makes some in many a fast model, and without --stacks the flag is never lowered.
    if (!runs_far_below_peak(analysis)) return std::nullopt;
    return Finding{.where = {{"the whole run"}},
                   .evidence = cost +
                               " The program has met some, and its kernels are slow. `record "
                               "--shapes --stacks` tells whether that is why.",
                   .changes = {{Change::Kind::FlushDenormals}}};
  }
  return slow.finding(
      analysis, {.evidence = fmt::format("{} Ops that take {} of the time keep meeting them.", cost,
                                         format_percent(slow.ms / analysis.whole_ms())),
                 .changes = {{Change::Kind::FlushDenormals}}});
}

std::optional<Finding> products_off_onednn(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  if (analysis.conversions.is_training || !trace.has_compute ||
      !main_traits(trace.facts).has_own_products ||
      trace.facts.main_framework().version < Version{2, 0})
    return std::nullopt;
  // Products outside oneDNN leave no primitive to show that they are being trained.
  if (std::ranges::any_of(trace.labels, &Label::backward)) return std::nullopt;
  const OpsAndRoofline layers(analysis, [&](uint32_t op) {
    return is_linear_layer(trace.label(op)) && !analysis.reaches_onednn(op);
  });
  if (layers.ops.empty()) return std::nullopt;
  return layers.finding(
      analysis,
      {.evidence = fmt::format(
           "{}, taking {} of the time, ran without oneDNN, so their weights are not kept packed.",
           analysis.how_many(std::ssize(layers.ops), "linear layer"),
           format_percent(layers.ms / analysis.whole_ms())),
       .changes = {{Change::Kind::MoveProductsOntoOnednn}}});
}

std::optional<Finding> nchw_kernels(Analysis& analysis) {
  constexpr double kLeastShare = 0.1;
  const Trace& trace = analysis.trace;
  if (!main_traits(trace.facts).packs_on_every_call) return std::nullopt;
  // Without strides, convolutions that convert their results back show the layout.
  double reorders_ms = 0;
  for (const Conversion& c : analysis.conversions.all) {
    if ((c.cause == Cause::RoundTrip || c.cause == Cause::ModelIo) && analysis.is_open(c.event))
      reorders_ms += trace.events.duration_ms[c.event];
  }
  std::vector<uint32_t> ops;
  double ms = 0;
  analysis.for_each_op([&](uint32_t op) {
    const Label& label = trace.label(op);
    if (!label.meaning.needs_channels_last || analysis.reaches_onednn(op) ||
        !(label.inputs.tensors.empty() ? reorders_ms > 0 : is_in_nchw(label.inputs.tensors[0])))
      return;
    ops.push_back(op);
    ms += trace.events.duration_ms[op];
  });
  if (ms < kLeastShare * analysis.whole_ms() || ops.empty()) return std::nullopt;
  Claim claim;
  for (const uint32_t op : ops) analysis.take(claim, op);
  analysis.explain_outside(ms);
  return saving_between(
      0, ms + reorders_ms,
      {.where = analysis.where(claim),
       .evidence = fmt::format(
           "{} in NCHW take {} of the time. The framework vectorises them only in channels-last.",
           analysis.how_many(claim.events, "pooling op"), format_percent(ms / analysis.whole_ms())),
       .changes = {{Change::Kind::UseChannelsLast}}});
}

}  // namespace opscope::advice
