#include "profiler/present/tuning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "profiler/present/advice.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/remedies/automatic.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

std::string status_name(RemedyStatus status) {
  constexpr std::array kNames{"kept",   "no-gain",        "changes-output", "unchecked",
                              "failed", "not-applicable", "not-tried"};
  return kNames.at(static_cast<size_t>(status));
}

remedies::Instructions permanent_instructions(const Tuning& tuning,
                                              const remedies::Choice& choice) {
  return remedies::permanent_fix(choice, tuning.main_convolution, tuning.facts);
}

std::string permanent_fix_text(const Tuning& tuning, const remedies::Choice& choice) {
  return instructions_text(permanent_instructions(tuning, choice));
}

std::string describe_setup(const Tuning& tuning) {
  const double saved_ms = tuning.gain.before_ms - tuning.gain.after_ms;
  if (*tuning.setup_ms <= std::max(saved_ms, 0.0))
    return "the first steps are not noticeably slower";
  if (saved_ms <= 0) return format_duration(*tuning.setup_ms) + " longer";
  return fmt::format(
      "{} longer, which {} repay", format_duration(*tuning.setup_ms),
      counted(static_cast<uint64_t>(std::ceil(*tuning.setup_ms / saved_ms)), "step"));
}

void summarise(const Tuning& tuning, bool has_kept, Result& result) {
  const char* unit = tuning.is_per_step ? "Fast step" : "Whole run";
  if (!has_kept) {
    if (tuning.gain.before_ms > 0)
      result.summary.emplace_back(unit,
                                  format_duration(tuning.gain.before_ms) + "; no remedy was kept");
  } else {
    result.summary.emplace_back(unit, describe_judgement(tuning.gain));
    if (const auto& gain = tuning.median_gain) {
      result.summary.emplace_back(
          "Median step", fmt::format("{} to {}, {:.2f}x", format_duration(gain->before_ms),
                                     format_duration(gain->after_ms), gain->speedup().value_or(1)));
    }
    result.summary.emplace_back(
        "Outputs",
        !tuning.error ? "not checked"
        : *tuning.error == 0
            ? "equal, bit for bit"
            : fmt::format("equal to within {:.1e} of their largest value (the tolerance is {:g})",
                          *tuning.error, tuning.tolerance));
    if (tuning.setup_ms && tuning.is_per_step)
      result.summary.emplace_back("Start-up", describe_setup(tuning));
    if (tuning.before_mb && tuning.after_mb)
      result.summary.emplace_back("Memory", fmt::format("{:.0f} MB to {:.0f} MB at its peak",
                                                        *tuning.before_mb, *tuning.after_mb));
  }
  result.summary.emplace_back(
      "Tuning", fmt::format("{} in {:.0f} s{}", counted(tuning.runs, "run"), tuning.seconds,
                            tuning.interruption != 0 ? ", interrupted" : ""));
}

}  // namespace

std::string remedy_name(const TriedRemedy& remedy) {
  return remedy.amount != 0 ? fmt::format("{}={}", remedy.id, remedy.amount) : remedy.id;
}

std::string describe_outcome(const TriedRemedy& remedy) {
  return status_name(remedy.status) +
         (remedy.speedup ? fmt::format(", {:.2f}x", *remedy.speedup) : "") +
         (remedy.reason.empty() ? "" : " (" + remedy.reason + ")");
}

Result tuning_result(const Tuning& tuning) {
  Result result{
      .environment = Environment(tuning.facts), .warnings = tuning.warnings, .measured_by = "tune"};
  result.table.columns = {{"remedy", "Remedy"},
                          {"status", "Status"},
                          {"speedup", "Speed-up", Unit::Factor},
                          {"error", "Error", Unit::Figure},
                          {"setup_ms", "Start-up (ms)", Unit::Count, 1},
                          {"fix"},
                          {"memory_mb", "Memory (MB)", Unit::Count, 1},
                          {"amount"},
                          {"reason"}};
  std::vector<remedies::Choice> kept;
  std::map<std::string, std::vector<std::string>> ids_by_reason;
  for (const TriedRemedy& remedy : tuning.remedies) {
    const remedies::Choice choice{remedy.id, remedy.amount};
    if (remedy.status == RemedyStatus::Kept) kept.push_back(choice);
    const bool is_gain =
        remedy.status == RemedyStatus::Kept || remedy.status == RemedyStatus::Unchecked;
    result.table.rows.push_back({remedy.id, status_name(remedy.status), or_unknown(remedy.speedup),
                                 or_unknown(remedy.error), or_unknown(remedy.setup_ms),
                                 is_gain ? Value(permanent_fix_text(tuning, choice)) : Value(),
                                 or_unknown(remedy.memory_mb),
                                 known_if(remedy.amount != 0, remedy.amount),
                                 text_or_unknown(remedy.reason)});
    if (!remedy.reason.empty()) ids_by_reason[remedy.reason].push_back(remedy.id);
  }
  for (const auto& [reason, ids] : ids_by_reason)
    result.footer.emplace_back("Note", fmt::format("{}: {}", join(ids, ", "), reason));
  if (std::ranges::count(tuning.remedies, RemedyStatus::Unchecked, &TriedRemedy::status) > 0)
    result.footer.emplace_back("Note",
                               "An unchecked remedy is faster. To keep it, and check the outputs "
                               "yourself, add --keep-unchecked.");
  remedies::sort_for_pasting(kept);
  Table& fixes = result.sections.emplace_back(Section{"fixes", "", {{{"remedy"}, {"code"}}}}).table;
  for (size_t i = 0; i < kept.size(); ++i) {
    fixes.rows.push_back({kept[i].id, pasteable(permanent_instructions(tuning, kept[i]))});
    if (!result.footer.empty()) result.footer.emplace_back();
    result.footer.emplace_back(
        fmt::format("Fix {}", i + 1),
        fmt::format("{}: {}", kept[i].id, permanent_fix_text(tuning, kept[i])));
  }
  const Judgement& gain = tuning.gain;
  const bool is_measured = gain.before_ms > 0;
  result.totals = {
      {"before_ms", known_if(is_measured, gain.before_ms)},
      {"after_ms", known_if(is_measured, gain.after_ms)},
      {"speedup", or_unknown(gain.speedup())},
      {"speedup_low", gain.test ? Value(gain.test->low) : Value()},
      {"speedup_high", gain.test ? Value(gain.test->high) : Value()},
      {"verdict", verdict_name(gain.verdict)},
      {"basis", tuning.is_per_step ? "step" : "total"},
      {"median_speedup",
       tuning.median_gain && !kept.empty() ? or_unknown(tuning.median_gain->speedup()) : Value()},
      {"error", or_unknown(tuning.error)},
      {"setup_ms", or_unknown(tuning.setup_ms)},
      {"before_peak_rss_mb", or_unknown(tuning.before_mb)},
      {"after_peak_rss_mb", or_unknown(tuning.after_mb)},
      {"runs", static_cast<int64_t>(tuning.runs)},
      {"seconds", tuning.seconds}};
  summarise(tuning, !kept.empty(), result);
  return result;
}

}  // namespace opscope::present
