#include "profiler/present/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "profiler/present/advice.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

using tuning::Status;
using tuning::TriedRemedy;
using tuning::Tuning;

Value class_name(const remedies::Action* action) {
  constexpr std::array kNames{"guarded", "approximate", "assuming"};
  return action != nullptr ? Value(kNames.at(static_cast<size_t>(action->remedy_class))) : Value();
}

std::string describe_setup(const Tuning& tuning) {
  const double saved_ms = tuning.gain.before_ms - tuning.gain.after_ms;
  if (*tuning.setup_ms <= std::max(saved_ms, 0.0))
    return "the first calls are not noticeably slower";
  if (saved_ms <= 0) return format_duration(*tuning.setup_ms) + " longer";
  return fmt::format("{} longer, which {} repay", format_duration(*tuning.setup_ms),
                     counted(static_cast<uint64_t>(std::ceil(*tuning.setup_ms / saved_ms)),
                             tuning.basis == tuning::Basis::Request ? "request" : "step"));
}

std::string describe_outputs(const Tuning& tuning) {
  if (!tuning.error) return "not checked";
  const std::string calls =
      tuning.calls_compared
          ? ", on " + counted(static_cast<uint64_t>(*tuning.calls_compared), "call")
          : "";
  if (tuning.similarity) {
    return fmt::format("the worst row has a similarity of {:.5f}{}{}", *tuning.similarity,
                       tuning.agreement
                           ? fmt::format(", and {} of the labels, tokens and texts agree",
                                         format_percent(*tuning.agreement))
                           : "",
                       calls);
  }
  return (*tuning.error == 0
              ? "equal, bit for bit"
              : fmt::format("equal to within {:.1e} of their largest value", *tuning.error)) +
         calls;
}

void summarise(const Tuning& tuning, Result& result) {
  const std::string unit = basis_name(tuning.basis);
  if (tuning.kept().empty()) {
    result.summary.emplace_back(unit,
                                format_duration(tuning.gain.before_ms) + "; no remedy was kept");
  } else {
    result.summary.emplace_back(unit, describe_judgement(tuning.gain));
    if (tuning.throughput_speedup)
      result.summary.emplace_back(
          "Throughput", fmt::format("{:.2f}x, while it is busy", *tuning.throughput_speedup));
    result.summary.emplace_back("Outputs", describe_outputs(tuning));
    if (tuning.setup_ms && tuning.basis != tuning::Basis::WholeRun && !tuning.throughput_speedup)
      result.summary.emplace_back("Start-up", describe_setup(tuning));
    if (tuning.before_mb && tuning.after_mb)
      result.summary.emplace_back("Memory", fmt::format("{:.0f} MB to {:.0f} MB at its peak",
                                                        *tuning.before_mb, *tuning.after_mb));
  }
  result.summary.emplace_back(
      "Tuning", fmt::format("{} in {:.0f} s{}", counted(static_cast<uint64_t>(tuning.runs), "run"),
                            tuning.seconds, tuning.is_interrupted ? ", interrupted" : ""));
}

std::string reason_with_advice(const TriedRemedy& remedy, const remedies::Action* action) {
  std::vector<std::string> parts;
  if (!remedy.reason.empty()) parts.push_back(remedy.reason);
  if (!remedy.choice.exact_layers.empty())
    parts.push_back(fmt::format("it leaves {} in a higher precision",
                                counted(remedy.choice.exact_layers.size(), "sensitive layer")));
  if (remedy.status == Status::Suggested && action != nullptr)
    parts.push_back(fmt::format("it assumes that {}. If that holds, tune with --allow {}",
                                action->assumption, remedy.choice.id));
  if (remedy.status == Status::Unchecked)
    parts.emplace_back(
        "it is faster. To keep it, and check the outputs yourself, add --keep-unchecked");
  return join(parts, "; ");
}

}  // namespace

std::string basis_name(tuning::Basis basis) {
  constexpr std::array kNames{"Request", "Step", "Whole run", "Fast step"};
  return kNames.at(static_cast<size_t>(basis));
}

std::string remedy_names(const tuning::Choices& choices) {
  std::vector<std::string> names;
  for (const tuning::Choice& choice : choices) {
    const remedies::Action* action = remedies::find_action(choice.id);
    names.push_back(action != nullptr && action->most_amount > 0
                        ? fmt::format("{}={}", choice.id, choice.amount)
                        : choice.id);
  }
  return join(names, ", ");
}

std::string describe_outcome(const TriedRemedy& remedy) {
  return std::string(status_name(remedy.status)) +
         (remedy.speedup ? fmt::format(", {:.2f}x", *remedy.speedup) : "") +
         (remedy.reason.empty() ? "" : " (" + remedy.reason + ")");
}

std::string why_not_kept(const TriedRemedy& remedy) {
  const std::string given = reason_with_advice(remedy, remedies::find_action(remedy.choice.id));
  std::string found;
  switch (remedy.status) {
    case Status::NoGain:
      found = !remedy.speedup ? "it showed no gain"
                              : fmt::format("it ran at {:.2f}x the speed{}", *remedy.speedup,
                                            *remedy.speedup > 1 && given.empty()
                                                ? ", which is too small a gain to be sure of"
                                                : "");
      break;
    case Status::ChangesOutput:
      found = remedy.error ? fmt::format("it changed the outputs by {:.1e} of their largest value",
                                         *remedy.error)
                           : "it changed the outputs";
      break;
    case Status::Failed: found = "the program failed with it"; break;
    case Status::NotApplicable: found = "it does not apply to this program"; break;
    case Status::NotTried: found = "it was not tried"; break;
    default: break;
  }
  return found.empty() || given.empty() ? found + given : found + ": " + given;
}

std::vector<PermanentFix> permanent_fixes(const Tuning& tuning) {
  std::vector<PermanentFix> fixes;
  tuning::Choices in_python;
  for (const tuning::Choice& choice : tuning.kept()) {
    if (remedies::find_action(choice.id) == nullptr) continue;
    if (remedies::needs_python(choice.id, tuning.facts)) {
      in_python.push_back(choice);
    } else {
      fixes.push_back({choice.id, remedies::instructions_for(choice, tuning.facts)});
    }
  }
  if (in_python.empty()) return fixes;
  // A JSON string is also one of Python's.
  const std::string file =
      json_value(tuning.remedy_file.empty() ? "tuned.json" : tuning.remedy_file);
  fixes.insert(fixes.begin(), {remedy_names(in_python),
                               {"start the program with `opscope apply`, or put this at its top.",
                                {"import opscope", fmt::format("opscope.apply({})", file)}}});
  return fixes;
}

Result tuning_result(const Tuning& tuning) {
  Result result{
      .environment = Environment(tuning.facts), .warnings = tuning.warnings, .measured_by = "tune"};
  result.table.columns = {
      {"remedy", "Remedy"},
      {"status", "Status"},
      {"speedup", "Speed-up", Unit::Factor},
      {"error", "Error", Unit::Figure},
      {"setup_ms"},
      {"fix"},
      {"memory_mb", tuning.goal == tuning::Goal::Memory ? "Memory (MB)" : "", Unit::Count},
      {"amount"},
      {"reason"},
      {"class", "Class", Unit::Text, 0, "status"}};
  std::map<std::string, std::vector<std::string>> ids_by_reason;
  for (const TriedRemedy& remedy : tuning.remedies) {
    const remedies::Action* action = remedies::find_action(remedy.choice.id);
    const bool is_gain =
        action != nullptr && (remedy.status == Status::Kept || remedy.status == Status::Unchecked ||
                              remedy.status == Status::Suggested);
    const std::string reason = reason_with_advice(remedy, action);
    result.table.rows.push_back(
        {remedy.choice.id, std::string(status_name(remedy.status)), or_unknown(remedy.speedup),
         or_unknown(remedy.error), or_unknown(remedy.setup_ms),
         is_gain ? Value(instructions_text(
                       action->remedy_class == remedies::RemedyClass::Approximate &&
                               remedy.status == Status::Kept
                           ? permanent_fixes(tuning).front().instructions
                           : remedies::instructions_for(remedy.choice, tuning.facts)))
                 : Value(),
         or_unknown(remedy.memory_mb),
         known_if(action != nullptr && action->most_amount > 0, remedy.choice.amount),
         text_or_unknown(reason), class_name(action)});
    if (!reason.empty()) ids_by_reason[reason].push_back(remedy.choice.id);
  }
  for (const auto& [reason, ids] : ids_by_reason)
    result.footer.emplace_back("Note", fmt::format("{}: {}", join(ids, ", "), reason));
  Table others{{{"remedy"}, {"reason"}}};
  for (const TriedRemedy& remedy : tuning.remedies) {
    if (remedy.status != Status::Kept)
      others.rows.push_back({remedy.choice.id, why_not_kept(remedy)});
  }
  result.sections.push_back({"not_kept", "", others});
  Table& fixes = result.sections.emplace_back(Section{"fixes", "", {{{"remedy"}, {"code"}}}}).table;
  for (const auto& [lead, instructions] : permanent_fixes(tuning)) {
    fixes.rows.push_back({lead, pasteable(instructions)});
    if (!result.footer.empty()) result.footer.emplace_back();
    result.footer.emplace_back("Fix", fmt::format("{}: {}", lead, instructions_text(instructions)));
  }
  const Judgement& gain = tuning.gain;
  result.totals = {{"before_ms", gain.before_ms},
                   {"after_ms", gain.after_ms},
                   {"speedup", or_unknown(gain.speedup())},
                   {"speedup_low", gain.test ? Value(gain.test->low) : Value()},
                   {"speedup_high", gain.test ? Value(gain.test->high) : Value()},
                   {"verdict", verdict_name(gain.verdict)},
                   {"basis", tuning.basis == tuning::Basis::WholeRun ? "total" : "step"},
                   {"median_speedup", or_unknown(tuning.median_speedup)},
                   {"error", or_unknown(tuning.error)},
                   {"setup_ms", or_unknown(tuning.setup_ms)},
                   {"before_peak_rss_mb", or_unknown(tuning.before_mb)},
                   {"after_peak_rss_mb", or_unknown(tuning.after_mb)},
                   {"runs", tuning.runs},
                   {"seconds", tuning.seconds},
                   {"similarity", or_unknown(tuning.similarity)},
                   {"agreement", or_unknown(tuning.agreement)},
                   {"calls_compared", or_unknown(tuning.calls_compared)},
                   {"throughput_speedup", or_unknown(tuning.throughput_speedup)}};
  summarise(tuning, result);
  return result;
}

}  // namespace opscope::present
