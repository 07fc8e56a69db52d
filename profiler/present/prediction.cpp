#include "profiler/present/prediction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "profiler/present/run_summary.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

struct ScenarioWords {
  std::string name, meaning;
};

ScenarioWords words_for(const Scenario& scenario) {
  using Kind = Scenario::Kind;
  constexpr const char* kOtherType = "as blocked, in that type; accuracy is not checked";
  switch (scenario.kind) {
    case Kind::AsRecorded: return {"as-recorded", "nothing changed"};
    case Kind::ChannelsLast: return {"channels-last", "NHWC, weights reordered as now"};
    case Kind::WeightsPacked: return {"weights-packed", "weights reordered once"};
    case Kind::Blocked:
      return {"blocked", fmt::format("the kernels' layouts kept between ops{}",
                                     scenario.packs_weights ? ", weights packed" : "")};
    case Kind::ChannelsLastPacked: return {"channels-last-packed", "NHWC, weights packed"};
    case Kind::OtherThreadCount:
      return {fmt::format("threads-{}", scenario.threads),
              "as recorded, on " + counted(static_cast<uint64_t>(scenario.threads), "thread")};
    case Kind::Bf16: return {"bf16", kOtherType};
    case Kind::Int8: return {"int8", kOtherType};
  }
  return {};
}

}  // namespace

Result whatif_result(const Profile& profile, const WhatIf& whatif) {
  const bool has_steps = profile.steps.steady_count() > 0;
  const std::string version = whatif.replayed_on.onednn_version.text();
  Result result = start_result(profile);
  result.measured_by = "whatif";
  result.environment.set("replay.onednn_version", version);
  result.environment.set("replay.isa", whatif.replayed_on.isa.text());
  result.summary.emplace_back("Steps", describe_steps(profile));
  result.summary.emplace_back("Replay",
                              fmt::format("{} on oneDNN {}; time that is not covered, "
                                          "such as that outside oneDNN, is held constant",
                                          counted(whatif.executions, "execution"), version));
  const char* step_basis = profile.trace.has_clock ? "step" : "logged step";
  result.totals = {{"step_ms", known_if(has_steps, whatif.recorded_ms)},
                   {"basis", has_steps ? step_basis : "total"}};
  result.table.columns = {{"scenario", "Scenario"},
                          {"predicted_step_ms", "Step (ms)", Unit::Milliseconds},
                          {"speedup", "Speed-up", Unit::Factor},
                          {"coverage", "Coverage", Unit::Ratio},
                          {"meaning", "Meaning"}};
  const auto add_row = [&](const Prediction& p, const ScenarioWords& words) {
    // A replay that covered nothing predicts nothing.
    const bool is_known = p.coverage > 0;
    result.table.rows.push_back(
        {words.name, known_if(has_steps && is_known, p.step_ms),
         known_if(p.step_ms > 0 && is_known, whatif.recorded_ms / p.step_ms),
         std::min(p.coverage, 1.0), words.meaning});
  };
  for (const Prediction& p : whatif.predictions) {
    if (changes_only_layouts(p.scenario)) add_row(p, words_for(p.scenario));
  }
  const Prediction& best = whatif.fastest_layout();
  add_row(best, {"best", best.coverage > 0 ? "the fastest above: " + words_for(best.scenario).name
                                           : "unknown: the replay covered none of the step"});
  for (const Prediction& p : whatif.predictions) {
    if (!changes_only_layouts(p.scenario)) add_row(p, words_for(p.scenario));
  }
  result.warnings.insert(result.warnings.end(), whatif.warnings.begin(), whatif.warnings.end());
  return result;
}

Result benchdnn_result(const Profile& profile, const std::vector<BenchdnnCommand>& commands) {
  Result result = start_result(profile);
  result.totals = {{"step_ms", or_unknown(profile.steps.steady_wall_ms())}};
  result.table.columns = {{"primitive", "Primitive"},
                          {"impl", "Implementation"},
                          {"ms_per_step", "ms a step", Unit::Milliseconds},
                          {"total_ms"},
                          {"command", "Command"},
                          {"left_out", "Left out"}};
  for (const BenchdnnCommand& c : commands) {
    result.table.rows.push_back({c.primitive, c.impl, or_unknown(c.ms_per_step), c.total_ms,
                                 text_or_unknown(c.command),
                                 text_or_unknown(join(c.left_out, " "))});
  }
  return result;
}

std::string benchdnn_script(const std::vector<BenchdnnCommand>& commands) {
  std::string script;
  for (const BenchdnnCommand& c : commands) {
    const std::string left_out = printable(join(c.left_out, " "));
    script += fmt::format(
        "# {} on {}: {} {}{}\n{}\n", printable(c.primitive), printable(c.impl),
        format_duration(c.ms_per_step.value_or(c.total_ms)), c.ms_per_step ? "a step" : "in all",
        left_out.empty() ? "" : "; the command leaves out " + left_out,
        c.command.empty() ? "# opscope has no command for it" : printable(c.command));
  }
  return script;
}

}  // namespace opscope::present
