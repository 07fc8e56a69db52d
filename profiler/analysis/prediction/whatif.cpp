#include "profiler/analysis/prediction/whatif.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "profiler/analysis/advice/analysis.hpp"
#include "traces/support/error.hpp"
#include "traces/support/quantities.hpp"
#include "traces/support/statistics.hpp"

namespace opscope {
namespace {

using ReplayedStep = std::vector<ReplayedItem>;

bool took_time(const ReplayedItem& item) { return item.ms > 0; }

/// The replay as recorded ran the same kernel, so its ratios hold for the recorded time.
bool is_covered(const ReplayedItem& baseline) { return took_time(baseline) && !baseline.mismatch; }

/// Recorded over replayed time, for the reorders that a scenario adds: they have no recorded time
/// of their own. It is that of the other reorders, or of the kernels if the reorders are too few.
double scale_of_added_reorders(const ReplayPlan& plan, const ReplayedStep& baseline) {
  struct Sums {
    double recorded_ms = 0, replayed_ms = 0;
  } kernels, reorders;
  for (size_t i = 0; i < baseline.size(); ++i) {
    const bool is_kernel = plan.script.items[i].part == ReplayScript::Part::Compute;
    if (!(is_kernel ? is_covered(baseline[i]) : took_time(baseline[i]))) continue;
    Sums& sums = is_kernel ? kernels : reorders;
    sums.recorded_ms += plan.step.execution_ms[i];
    sums.replayed_ms += *baseline[i].ms;
  }
  const Sums& basis = reorders.recorded_ms > kernels.recorded_ms / 50 ? reorders : kernels;
  return basis.replayed_ms > 0 ? basis.recorded_ms / basis.replayed_ms : 1;
}

/// The ratio of an item that runs alike in both replays would add only noise.
bool runs_differently(const Scenario& scenario, const ReplayScript::Item& item,
                      const ReplayedItem& replayed) {
  return replayed.is_changed || scenario.kind == Scenario::Kind::OtherThreadCount ||
         (scenario.packs_weights && item.descriptor.tensor("wei") != nullptr);
}

Prediction predict_scenario(const ReplayPlan& plan, const Scenario& scenario,
                            const ReplayedStep& baseline, const ReplayedStep& replayed) {
  const TypicalStep& step = plan.step;
  const double added_scale = scale_of_added_reorders(plan, baseline);
  Prediction prediction{scenario, step.whole_ms};
  for (size_t i = 0; i < replayed.size(); ++i) {
    const ReplayScript::Item& item = plan.script.items[i];
    const ReplayedItem& now = replayed[i];
    const double recorded_ms = step.execution_ms[i];
    if (now.is_dropped) {
      prediction.step_ms -= recorded_ms + step.reorder_overhead_ms;
      prediction.coverage += recorded_ms / step.whole_ms;
    } else if (is_covered(baseline[i])) {
      if (now.ms && runs_differently(scenario, item, now))
        prediction.step_ms += recorded_ms * (*now.ms / *baseline[i].ms - 1);
      const bool lacks_the_type =
          scenario.changes_type() && !now.is_changed && item.part == ReplayScript::Part::Compute;
      if (!lacks_the_type) prediction.coverage += recorded_ms / step.whole_ms;
    }
    if (now.added_ms > 0)
      prediction.step_ms += added_scale * now.added_ms + step.reorder_overhead_ms;
  }
  return prediction;
}

std::vector<std::string> differences_of_machines(const ReplayPlan& plan) {
  std::vector<std::string> warnings;
  const auto compare = [&](const char* name, const std::string& recorded,
                           const std::string& replayed, const char* consequence) {
    if (recorded != replayed)
      warnings.push_back(fmt::format("the trace's {} is {}, and the replay's is {}{}", name,
                                     recorded.empty() ? "unknown" : recorded, replayed,
                                     consequence));
  };
  const Facts &there = plan.recorded_on, &here = plan.replayed_on;
  compare("oneDNN", there.onednn_version.text(), here.onednn_version.text(),
          "; kernels may differ");
  compare("instruction set", there.isa.text(), here.isa.text(), "; kernels may differ");
  compare("thread count", there.threads.text(),
          std::to_string(plan.script.scenarios.front().threads), "");
  return warnings;
}

std::optional<std::string> coverage_warning(const TypicalStep& step, const ReplayedStep& baseline) {
  advice::Ranking reasons;
  double uncovered_ms = 0;
  for (size_t i = 0; i < baseline.size(); ++i) {
    if (const auto& mismatch = baseline[i].mismatch) {
      reasons.add(*mismatch, step.execution_ms[i]);
      uncovered_ms += step.execution_ms[i];
    }
  }
  if (uncovered_ms <= step.whole_ms / 100) return std::nullopt;
  return fmt::format("primitives that take {} of the time are not covered: {}",
                     format_percent(uncovered_ms / step.whole_ms), reasons.top().text());
}

}  // namespace

bool changes_only_layouts(const Scenario& scenario) {
  return !scenario.changes_type() && scenario.kind != Scenario::Kind::OtherThreadCount;
}

const Prediction& WhatIf::fastest_layout() const {
  const Prediction* fastest = &predictions.front();
  for (const Prediction& prediction : predictions) {
    if (changes_only_layouts(prediction.scenario) && prediction.step_ms < fastest->step_ms)
      fastest = &prediction;
  }
  return *fastest;
}

double WhatIf::step_ms(Scenario::Kind kind) const {
  for (const Prediction& prediction : predictions) {
    if (prediction.scenario.kind == kind) return prediction.step_ms;
  }
  return recorded_ms;
}

WhatIf predict(const ReplayPlan& plan, const ReplayTimes& times) {
  const ReplayScript& script = plan.script;
  const auto is_whole = [&](const ReplayedStep& step) {
    return step.size() == script.items.size();
  };
  if (times.size() != script.scenarios.size() || !std::ranges::all_of(times, is_whole))
    throw Error("the runner's answer does not fit the request");
  WhatIf whatif{.recorded_ms = plan.step.whole_ms,
                .onednn_ms = sum_of(plan.step.execution_ms),
                .executions = script.items.size(),
                .weights_follow_layout = script.weights_follow_layout,
                .replayed_on = plan.replayed_on,
                .warnings = differences_of_machines(plan)};
  const ReplayedStep& baseline = times.front();
  for (size_t i = 0; i < times.size(); ++i)
    whatif.predictions.push_back(predict_scenario(plan, script.scenarios[i], baseline, times[i]));
  if (const auto warning = coverage_warning(plan.step, baseline))
    whatif.warnings.push_back(*warning);
  return whatif;
}

MeasuredGains measured_gains(const WhatIf& whatif) {
  MeasuredGains gains{.warnings = whatif.warnings};
  if (whatif.predictions.front().coverage * whatif.recorded_ms < whatif.onednn_ms / 2) {
    gains.warnings.emplace_back(
        "under half of oneDNN's time could be replayed, so the savings are estimates");
    return gains;
  }
  gains.packing_ms = whatif.recorded_ms - whatif.step_ms(Scenario::Kind::WeightsPacked);
  // PyTorch's fix is channels_last; the others keep the kernels' layouts.
  gains.layouts_ms =
      whatif.weights_follow_layout
          ? whatif.recorded_ms - whatif.step_ms(Scenario::Kind::ChannelsLast)
          : whatif.step_ms(Scenario::Kind::WeightsPacked) - whatif.step_ms(Scenario::Kind::Blocked);
  return gains;
}

}  // namespace opscope
