#include "profiler/runner/measuring/plan.hpp"

#include <opscope/opscope.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "profiler/runner/engine/library.hpp"
#include "profiler/runner/measuring/layout_costs.hpp"
#include "profiler/runner/measuring/measurement_cache.hpp"
#include "profiler/runner/measuring/measuring.hpp"
#include "profiler/runner/measuring/race.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

using Policy = Settings::Layout;
using Picks = LayoutCosts::Picks;

constexpr double kTrialSeconds = 6, kFinalSeconds = 4;

/// Each is tried on the whole model. Only the last gives no options, since it converts in every op.
constexpr std::array<std::pair<Policy, const char*>, 6> kPolicies{
    {{Policy::Propagate, "propagate"},
     {Policy::Nchw, "nchw"},
     {Policy::Nhwc, "nhwc"},
     {Policy::Blocks8, "blocks of 8"},
     {Policy::Blocks16, "blocks of 16"},
     {Policy::Eager, "eager"}}};

/// What a graph was compiled to.
std::string signature(const Program& program) {
  std::string text;
  for (const Instruction& instruction : program.instructions) {
    text += fmt::format("\n{} {}", instruction.op, instruction.impl);
    for (const Read& read : instruction.reads)
      text += fmt::format(" {}:{}", read.id, layout_name(read.desc));
    for (size_t call = instruction.first_call; call < instruction.end_call; ++call) {
      for (const auto& [number, placed] : program.calls[call].arguments)
        text += fmt::format(" {}={}", number, shape_text(dims_of(placed.desc)));
    }
  }
  return text;
}

class Planner {
 public:
  Planner(const BoundGraph& graph, const std::vector<Feed>& feeds, const Settings& settings,
          DerivedConstants& derived)
      : graph_(&graph), feeds_(&feeds), settings_(settings), derived_(&derived) {}

  Plan plan() {
    std::string work =
        fmt::format("timed {} {} {}", static_cast<int>(settings_.cache),
                    settings_.reorders_weights_every_call, graph_->origin->structure());
    std::set<std::string> seen;
    for (const auto& [layout, name] : kPolicies) {
      auto program = compiled(layout);
      const std::string text = signature(*program);
      if (!seen.insert(text).second && is_for_planning_only(layout)) continue;
      work += text;
      trials_.push_back({layout, name, std::move(program)});
    }
    std::vector<const Program*> offering;
    for (const Trial& trial : trials_) {
      if (trial.layout != Policy::Eager) offering.push_back(trial.program.get());
    }
    LayoutCosts costs(offering);
    const auto conversions = costs.conversions_program(device_);

    // Every call's time, and then the final's steps.
    size_t count = conversions->calls.size() + offering.size() + 1;
    for (const Trial& trial : trials_) count += trial.program->calls.size();
    const MeasurementCache cache(work);
    const auto kept = settings_.remeasures ? std::nullopt : cache.load(count);
    if (!kept) opscope_pause();
    std::vector<double> numbers = kept ? *kept : time_trials(*conversions);
    auto next = numbers.begin();
    for (size_t i = 0; i < trials_.size(); ++i) {
      const auto first = std::exchange(next, next + std::ssize(trials_[i].program->calls));
      trials_[i].step_ms = std::accumulate(first, next, 0.0);
      if (i < offering.size()) costs.add_trial_times(i, {first, next});
    }
    costs.set_conversion_times({next, next + std::ssize(conversions->calls)});
    const Solution solution = costs.solve();
    if (!kept) {
      std::ranges::copy(race_final(costs, solution.choices, offering.size()),
                        std::back_inserter(numbers));
      cache.store(numbers);
      clear_primitive_cache();  // so that the run which follows starts as cold as any other
      opscope_resume();
    }
    final_ms_.assign(numbers.end() - std::ssize(offering) - 1, numbers.end());
    const size_t winner = final_winner();
    const Picks& picks = winner < offering.size() ? costs.picks_of(winner) : solution.choices;
    Plan plan{costs.choices(picks),
              report(costs, picks, winner < offering.size() ? &trials_[winner] : nullptr)};
    plan.report.is_exact = solution.is_exact;
    plan.report.is_cached = kept.has_value();
    return plan;
  }

 private:
  struct Trial {
    Policy layout;
    std::string name;
    std::unique_ptr<Program> program;
    double step_ms = 0;
  };

  std::unique_ptr<Program> compiled(Policy layout, const Choices& choices = {}) {
    Fallbacks ignored;
    settings_.layout = layout;
    return compile(*graph_, *feeds_, settings_, device_, *derived_, ignored, choices);
  }

  std::vector<double> time_trials(Program& conversions) {
    std::vector<Entrant> entrants;
    for (const Trial& trial : trials_) entrants.push_back({trial.program.get()});
    entrants.push_back({&conversions});
    std::vector<double> all;
    for (const auto& times : race(entrants, device_, settings_.cache, kTrialSeconds))
      all.insert(all.end(), times.begin(), times.end());
    return all;
  }

  /// The solver trusts each measurement, and layers affect each other, so its answer must beat the
  /// two best trials in fact. Gives each trial's step and last the answer's; 0 for those left out.
  /// A lone finalist runs too, for its time.
  std::vector<double> race_final(const LayoutCosts& costs, const Picks& solved, size_t offering) {
    constexpr double kClose = 1.15;
    std::vector<size_t> order(offering);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t i) { return trials_[i].step_ms; });
    order.push_back(offering);
    const auto picks = [&](size_t i) -> const Picks& {
      return i < offering ? costs.picks_of(i) : solved;
    };
    std::vector<size_t> finalists;
    for (const size_t i : order) {
      const bool is_new =
          std::ranges::none_of(finalists, [&](size_t other) { return picks(other) == picks(i); });
      if (is_new && (i == offering || (finalists.size() < 2 &&
                                       trials_[i].step_ms <= kClose * trials_[order[0]].step_ms)))
        finalists.push_back(i);
    }
    std::vector<double> steps(offering + 1, 0);
    std::vector<std::unique_ptr<Program>> programs;
    std::vector<Entrant> entrants;
    for (const size_t i : finalists)
      entrants.push_back(
          {programs.emplace_back(compiled(Policy::Propagate, costs.choices(picks(i)))).get()});
    const auto times = race(entrants, device_, settings_.cache,
                            finalists.size() > 1 ? kFinalSeconds : kFinalSeconds / 2);
    for (size_t i = 0; i < finalists.size(); ++i) steps[finalists[i]] = sum_of(times[i]);
    return steps;
  }

  size_t final_winner() const {
    constexpr double kMustGain = 0.99;
    std::vector<double> scores = final_ms_;
    scores.back() /= kMustGain;
    std::ranges::replace(scores, 0.0, std::numeric_limits<double>::infinity());
    return static_cast<size_t>(std::ranges::min_element(scores) - scores.begin());
  }

  messages::PlanReport report(const LayoutCosts& costs, const Picks& picks,
                              const Trial* uniform) const {
    messages::PlanReport plan;
    for (size_t layer = 0; layer < picks.size(); ++layer) {
      const LayoutCosts::Option& option = costs.option(layer, picks);
      const Instruction& run = *option.instruction;
      const bool is_view = run.produced.empty();
      messages::PlannedLayer planned{.layer = run.layer, .op = run.op, .op_ms = option.ms()};
      if (!is_view) planned.layout = layout_name(run.produced[0].placed.desc);
      planned.impl = run.requested ? run.impl : is_view ? "view" : "reference";
      plan.layers.push_back(std::move(planned));
    }
    for (const auto& [layer, from, to, ms] : costs.conversions(picks)) {
      if (layer == plan.layers.size())
        plan.layers.push_back({"(outputs)", "Output", layout_name(to)});
      plan.layers[layer].reorder_ms += ms;
      plan.conversions.push_back({plan.layers[layer].layer, layout_name(from), layout_name(to),
                                  shape_text(dims_of(to)), ms});
    }
    for (const messages::PlannedLayer& layer : plan.layers)
      plan.step_ms += layer.op_ms + layer.reorder_ms;
    plan.measured_step_ms = final_ms_[final_winner()];
    for (const Trial& trial : trials_) {
      if (is_for_planning_only(trial.layout)) continue;
      // The final is the closer comparison, and the same layouts take the same time.
      double ms = trial.step_ms;
      const auto index = static_cast<size_t>(&trial - trials_.data());
      for (size_t i = 0; trial.layout != Policy::Eager && i + 1 < final_ms_.size(); ++i) {
        if (final_ms_[i] > 0 && costs.picks_of(i) == costs.picks_of(index)) ms = final_ms_[i];
      }
      plan.policies.push_back({trial.name, ms});
    }
    if (uniform != nullptr) plan.unbeaten_policy = uniform->name;
    return plan;
  }

  const BoundGraph* graph_;
  const std::vector<Feed>* feeds_;
  Settings settings_;
  DerivedConstants* derived_;
  Device device_;
  std::vector<Trial> trials_;
  std::vector<double> final_ms_;
};

}  // namespace

Plan plan_layouts(const BoundGraph& graph, const std::vector<Feed>& feeds, const Settings& settings,
                  DerivedConstants& derived) {
  return Planner(graph, feeds, settings, derived).plan();
}

messages::PlanReport report_plan(const Graph& graph, const std::vector<Feed>& feeds,
                                 const Settings& settings) {
  DerivedConstants derived;
  return in_context(graph.name, [&] {
    return plan_layouts(bind_graph(graph, feeds, derived), feeds, settings, derived).report;
  });
}

}  // namespace opscope::runner
