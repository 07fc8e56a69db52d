#include "profiler/analysis/prediction/whatif.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "layouts/conversions.hpp"
#include "profiler/analysis/advice/inquiry.hpp"
#include "profiler/present/run_summary.hpp"
#include "traces/support/error.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using Layouts = Scenario::Layouts;
using Part = ReplayScript::Part;

constexpr size_t kMostItems = 5000;
constexpr int64_t kMostThreads = 4096;
constexpr const char* kPackedLast = "channels-last-packed";

/// The executions of each steady step, or of the whole trace as one.
std::vector<std::vector<uint32_t>> executions_by_step(const Profile& profile) {
  const Steps& steps = profile.steps;
  std::vector<std::vector<uint32_t>> all(std::max<size_t>(steps.all().size(), 1));
  for (uint32_t event = 0; event < profile.trace.events.size(); ++event) {
    if (profile.trace.events.kind[event] != EventKind::Execution ||
        (steps.steady_count() > 0 && !steps.is_steady(event)))
      continue;
    auto& step =
        all[steps.steady_count() > 0 ? static_cast<size_t>(steps.of(event) - steps.all().data())
                                     : 0];
    if (step.size() < kMostItems) step.push_back(event);
  }
  std::erase(all, std::vector<uint32_t>());
  if (all.empty())
    throw Error("no oneDNN primitive ran in the steady steps, so there is nothing to replay");
  return all;
}

/// The gap on one side of a reorder may hold other ops, so the shorter one counts.
double overhead_of_a_reorder(const Trace& trace, const std::vector<uint32_t>& step) {
  std::vector<double> gaps;
  const auto gap_before = [&](size_t i) {
    return to_ms(trace.events.start_ns[step[i]] - trace.events.end_ns(step[i - 1]));
  };
  for (size_t i = 1; trace.has_clock && i + 1 < step.size(); ++i) {
    if (trace.descriptor(step[i]).is_reorder)
      gaps.push_back(std::max(std::min(gap_before(i), gap_before(i + 1)), 0.0));
  }
  return median(gaps).value_or(0);
}

}  // namespace

WhatIf::WhatIf(const Profile& profile, Facts here) : profile_(&profile), here_(std::move(here)) {
  profile.trace.require_primitives("whatif");
  add_items();
  add_scenarios();
}

void WhatIf::add_items() {
  const Trace& trace = profile_->trace;
  const Steps& steps = profile_->steps;
  auto all = executions_by_step(*profile_);
  const auto total = [&](const std::vector<uint32_t>& step) {
    return std::accumulate(step.begin(), step.end(), 0.0, [&](double sum, uint32_t event) {
      return sum + trace.events.duration_ms[event];
    });
  };
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t i = 0; i < all.size(); ++i) ranked.emplace_back(total(all[i]), i);
  std::ranges::sort(ranked);
  const auto [typical_ms, typical] = ranked[ranked.size() / 2];
  const std::vector<uint32_t> step = all[typical];
  const auto subject = [&](uint32_t event) { return trace.events.subject[event]; };
  std::erase_if(all, [&](const auto& other) {
    return !std::ranges::equal(other, step, {}, subject, subject);
  });

  const Conversions conversions(trace, profile_->nesting, steps);
  is_training_ = conversions.is_training;
  overhead_ms_ = overhead_of_a_reorder(trace, step);
  for (size_t i = 0; i < step.size(); ++i) {
    std::vector<double> times;
    for (const auto& other : all) times.push_back(trace.events.duration_ms[other[i]]);
    recorded_ms_.push_back(*median(times));
    ReplayScript::Item item{Part::Compute, trace.descriptor(step[i])};
    // PyTorch asks for its convolutions so, even when it only infers.
    script_.weights_follow_layout |= item.descriptor.propagation == Propagation::ForwardTraining &&
                                     !is_training_ && !trace.facts.framework &&
                                     trace.facts.runtime != Runtime::ThreadPool;
    if (item.descriptor.is_reorder) {
      const Conversion& c =
          *std::ranges::lower_bound(conversions.all, step[i], {}, &Conversion::event);
      item.consumer =
          static_cast<size_t>(std::ranges::lower_bound(step, c.consumer) - step.begin());
      const TensorDesc* weights = item.consumer < step.size() && step[item.consumer] == c.consumer
                                      ? trace.descriptor(c.consumer).tensor("wei")
                                      : nullptr;
      const bool feeds_weights = c.role == Role::Weights && weights != nullptr &&
                                 item.descriptor.source() != nullptr &&
                                 weights->dims == item.descriptor.source()->dims;
      item.part = feeds_weights                                                ? Part::Weights
                  : c.role == Role::Weights                                    ? Part::Other
                  : c.cause == Cause::RoundTrip                                ? Part::Passage
                  : c.cause == Cause::ModelIo || c.cause == Cause::LayoutBreak ? Part::Border
                                                                               : Part::Other;
    }
    script_.items.push_back(std::move(item));
  }
  script_.weights_follow_layout |= trace.facts.ran_on(Framework::PyTorch);
  // Some call is held up in most steps, so the medians add up to less than the median step.
  if (const double sum = sum_of(recorded_ms_); sum > 0) {
    for (double& ms : recorded_ms_) ms *= typical_ms / sum;
  }
  whole_ms_ = steps.steady_count() > 0
                  ? steps.steady_wall_ms().value_or(steps.steady_busy_ms().value_or(0))
                  : overview(*profile_, {}).busy_ms;
  // Primitives on several threads at once can add up to more than the step.
  if (typical_ms > whole_ms_) {
    for (double& ms : recorded_ms_) ms *= whole_ms_ / typical_ms;
  }
  if (whole_ms_ <= 0) throw Error("the trace's times are all 0, so there is nothing to predict");
}

void WhatIf::add_scenarios() {
  const auto threads_of = [](const Facts& facts) {
    return static_cast<int>(
        std::clamp<int64_t>(facts.threads.only().value_or(kMostThreads), 1, kMostThreads));
  };
  const int most = threads_of(here_);
  const int threads = std::min(threads_of(profile_->trace.facts), most);
  const bool packs = !is_training_;
  auto& all = script_.scenarios;
  all = {{"as-recorded", Layouts::Recorded, false, threads},
         {"channels-last", Layouts::ChannelsLast, false, threads}};
  if (packs) all.push_back({"weights-packed", Layouts::Recorded, true, threads});
  all.push_back({"blocked", Layouts::Preferred, packs, threads});
  if (packs) all.push_back({kPackedLast, Layouts::ChannelsLast, true, threads});
  for (const int other : std::set{threads / 2, std::min(2 * threads, most), most}) {
    if (other > 0 && other != threads)
      all.push_back({fmt::format("threads-{}", other), Layouts::Recorded, false, other});
  }
  const Isa isa = here_.isa.only().value_or(Isa());
  if (isa.has_bf16) all.push_back({"bf16", Layouts::Preferred, packs, threads, "bf16"});
  if (isa.has_avx && packs) all.push_back({"int8", Layouts::Preferred, true, threads, "s8"});
}

WhatIf::Prediction WhatIf::predict(const Table& answer, size_t scenario) const {
  const size_t count = script_.items.size();
  if (answer.rows.size() != count * script_.scenarios.size())
    throw Error("the runner's answer does not fit the request");
  const auto ms = [&](size_t of, size_t item) {
    return as_number(answer.at(of * count + item, "ms"));
  };
  const auto is_covered = [&](size_t item) {
    return ms(0, item) > 0 && answer.at(item, "why_not") == Value();
  };
  // A reorder that the scenario adds has no recorded time, so it takes the others' ratio.
  std::array<double, 2> recorded{}, replayed{};
  for (size_t item = 0; item < count; ++item) {
    if (!(ms(0, item) > 0) || (script_.items[item].part == Part::Compute && !is_covered(item)))
      continue;
    const size_t which = script_.items[item].part == Part::Compute ? 0 : 1;
    recorded[which] += recorded_ms_[item];
    replayed[which] += *ms(0, item);
  }
  const size_t basis = recorded[1] > recorded[0] / 50 ? 1 : 0;
  const double ratio = replayed[basis] > 0 ? recorded[basis] / replayed[basis] : 1;
  const Scenario& asked = script_.scenarios[scenario];
  const bool changes_threads = asked.threads != script_.scenarios[0].threads;
  Prediction prediction{whole_ms_};
  for (size_t item = 0; item < count; ++item) {
    const auto now = ms(scenario, item);
    const bool is_changed = answer.at(scenario * count + item, "changed") == Value(true);
    const bool is_dropped = now == 0 && scenario > 0;
    const bool stays_in_type =
        asked.type != "-" && !is_changed && script_.items[item].part == Part::Compute;
    if (is_dropped || (is_covered(item) && !stays_in_type))
      prediction.coverage += recorded_ms_[item] / whole_ms_;
    // What is the same in both would add only noise.
    const bool is_timed =
        is_changed || changes_threads ||
        (asked.packs_weights && script_.items[item].descriptor.tensor("wei") != nullptr);
    if (is_dropped) prediction.ms -= recorded_ms_[item] + overhead_ms_;
    if (!is_dropped && is_covered(item) && now && is_timed)
      prediction.ms += recorded_ms_[item] * (*now / *ms(0, item) - 1);
    const double added_ms = as_number(answer.at(scenario * count + item, "added_ms")).value_or(0);
    if (added_ms > 0) prediction.ms += ratio * added_ms + overhead_ms_;
  }
  return prediction;
}

std::vector<std::string> WhatIf::warnings(const Table& answer) const {
  std::vector<std::string> all;
  const Facts& there = profile_->trace.facts;
  const auto compare = [&](const char* name, const std::string& recorded,
                           const std::string& replayed, const char* consequence) {
    if (recorded != replayed)
      all.push_back(fmt::format("the trace's {} is {}, and the replay's is {}{}", name,
                                recorded.empty() ? "unknown" : recorded, replayed, consequence));
  };
  compare("oneDNN", there.onednn_version.text(), here_.onednn_version.text(),
          "; kernels may differ");
  compare("instruction set", there.isa.text(), here_.isa.text(), "; kernels may differ");
  compare("thread count", there.threads.text(), std::to_string(script_.scenarios[0].threads), "");
  advice::Ranking reasons;
  double lost_ms = 0;
  for (size_t item = 0; item < recorded_ms_.size(); ++item) {
    if (const auto* why = std::get_if<std::string>(&answer.at(item, "why_not"))) {
      reasons.add(*why, recorded_ms_[item]);
      lost_ms += recorded_ms_[item];
    }
  }
  if (lost_ms > whole_ms_ / 100)
    all.push_back(fmt::format("primitives that take {} of the time are not covered: {}",
                              format_percent(lost_ms / whole_ms_), reasons.top().text()));
  return all;
}

Result WhatIf::scenarios(const Table& answer) const {
  const bool has_steps = profile_->steps.steady_count() > 0;
  Result result = present::start_result(*profile_);
  result.measured_by = "whatif";
  result.environment.set("replay.onednn_version", here_.onednn_version.text());
  result.environment.set("replay.isa", here_.isa.text());
  result.summary.emplace_back("Steps", present::describe_steps(*profile_));
  result.summary.emplace_back("Replay", fmt::format("{} on oneDNN {}; time that is not covered, "
                                                    "such as that outside oneDNN, is held constant",
                                                    counted(script_.items.size(), "execution"),
                                                    here_.onednn_version.text()));
  result.totals = {{"step_ms", known_if(has_steps, whole_ms_)},
                   {"basis", !has_steps                  ? "total"
                             : profile_->trace.has_clock ? "step"
                                                         : "logged step"}};
  result.table.columns = {{"scenario", "Scenario"},
                          {"predicted_step_ms", "Step (ms)", Unit::Milliseconds},
                          {"speedup", "Speed-up", Unit::Factor},
                          {"coverage", "Coverage", Unit::Ratio},
                          {"meaning", "Meaning"}};
  const std::string packed = is_training_ ? "" : ", weights packed";
  std::map<std::string, std::string> meanings{
      {"as-recorded", "nothing changed"},
      {"channels-last", "NHWC, weights reordered as now"},
      {"weights-packed", "weights reordered once"},
      {"blocked", "the kernels' layouts kept between ops" + packed},
      {kPackedLast, "NHWC, weights packed"}};
  const auto add = [&](const std::string& name, const Prediction& p, const std::string& meaning) {
    result.table.rows.push_back({name, known_if(has_steps, p.ms),
                                 known_if(p.ms > 0, whole_ms_ / p.ms), std::min(p.coverage, 1.0),
                                 meaning});
  };
  std::pair<Prediction, std::string> best{predict(answer, 0), "as-recorded"};
  for (size_t i = 0; i < script_.scenarios.size(); ++i) {
    const Scenario& scenario = script_.scenarios[i];
    const Prediction prediction = predict(answer, i);
    const bool is_layout = meanings.contains(scenario.name);
    if (is_layout && prediction.ms < best.first.ms) best = {prediction, scenario.name};
    add(scenario.name, prediction,
        is_layout ? meanings[scenario.name]
        : scenario.type == "-"
            ? "as recorded, on " + counted(static_cast<uint64_t>(scenario.threads), "thread")
            : "as blocked, in that type; accuracy is not checked");
    if (scenario.name == (is_training_ ? "blocked" : kPackedLast))
      add("best", best.first, "the fastest above: " + best.second);
  }
  for (std::string& warning : warnings(answer)) result.warnings.push_back(std::move(warning));
  return result;
}

MeasuredGains WhatIf::gains(const Table& answer) const {
  const auto time_of = [&](std::string_view name) {
    const auto found = std::ranges::find(script_.scenarios, name, &Scenario::name);
    return found == script_.scenarios.end()
               ? whole_ms_
               : predict(answer, static_cast<size_t>(found - script_.scenarios.begin())).ms;
  };
  const double onednn_ms = sum_of(recorded_ms_);
  MeasuredGains gains{.warnings = warnings(answer)};
  if (predict(answer, 0).coverage * whole_ms_ < onednn_ms / 2) {
    gains.warnings.emplace_back(
        "under half of oneDNN's time could be replayed, so the savings are estimates");
    return gains;
  }
  gains.packing_ms = whole_ms_ - time_of("weights-packed");
  // PyTorch's fix is channels_last; the others keep the kernels' layouts.
  gains.layouts_ms = script_.weights_follow_layout ? whole_ms_ - time_of("channels-last")
                                                   : time_of("weights-packed") - time_of("blocked");
  return gains;
}

}  // namespace opscope
