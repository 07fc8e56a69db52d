#include "profiler/present/run_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

/// oneDNN calls every x86 instruction set Intel's, whoever made the processor.
std::string processor_text(const Facts& facts) {
  std::string isa = facts.isa.text();
  for (size_t at = 0; (at = isa.find("Intel ", at)) != std::string::npos;)
    isa.erase(at, sizeof "Intel");
  if (!facts.cpu) return isa;
  return isa.empty() ? facts.cpu.text() : fmt::format("{} ({})", facts.cpu.text(), isa);
}

}  // namespace

Result start_result(const Profile& profile) {
  const Facts& facts = profile.trace.facts;
  Result result{.environment = Environment(facts), .warnings = profile.trace.warnings};
  if (facts.command)
    result.summary.emplace_back("Command", shortened(printable(facts.command.text()), 160));
  append(result.summary, platform_remarks(facts));
  return result;
}

Remarks platform_remarks(const Facts& facts) {
  Remarks remarks;
  std::vector<std::string> parts;
  const auto add = [&](const auto& fact, std::string_view before, std::string_view after) {
    if (fact) parts.push_back(fmt::format("{}{}{}", before, printable(fact.text()), after));
  };
  add(facts.framework, "", "");
  add(facts.onednn_version, "oneDNN ", "");
  if (const std::string processor = processor_text(facts); !processor.empty())
    parts.push_back(printable(processor));
  if (facts.threads)
    parts.push_back(printable(join(facts.threads.texts(), " or ")) +
                    (facts.threads == 1 ? " thread" : " threads"));
  add(facts.precision, "in ", "");
  if (!parts.empty()) remarks.emplace_back("Ran on", join(parts, ", "));
  if (facts.capture) {
    const std::string method = printable(facts.capture.text());
    remarks.emplace_back(
        "Capture",
        !facts.capture_reason
            ? method
            : fmt::format("{}, because {}; a log has no buffer addresses or ukernel calls", method,
                          printable(facts.capture_reason.text())));
  }
  if (facts.fallbacks)
    remarks.emplace_back("Fallbacks", "on reference kernels: " + printable(facts.fallbacks.text()));
  return remarks;
}

std::string describe_cache(const Trace& trace, const PrimitiveCosts& costs) {
  if (!trace.has_creations) return std::string(kNoCreateLines);
  std::string creations = counted(static_cast<uint64_t>(costs.create_calls), "creation");
  if (costs.create_calls == 0) return creations;
  if (!costs.knows_cache(trace)) return creations + "; this oneDNN does not report hits";
  return fmt::format(
      "{}: {}, {} (hit rate {})", creations, counted(static_cast<uint64_t>(costs.hits), "hit"),
      counted(static_cast<uint64_t>(costs.misses), "miss", "misses"),
      format_percent(static_cast<double>(costs.hits) / static_cast<double>(costs.create_calls)));
}

std::string_view step_source_name(const Steps& steps) {
  switch (steps.source()) {
    case Steps::Source::Marked: return "marked";
    case Steps::Source::Calls: return "calls";
    case Steps::Source::Inferred: return "inferred";
    case Steps::Source::None: break;
  }
  return "none";
}

std::string describe_steps(const Profile& profile) {
  const Steps& steps = profile.steps;
  if (steps.are_in_doubt())
    return "in doubt, so none is counted: what repeats may be the layers of one pass; --step-op "
           "names a step";
  if (steps.count() == 0) return "none marked, and nothing repeats";
  std::string text = fmt::format(
      "{} {}", with_thousands(steps.count()),
      steps.source() == Steps::Source::Calls ? "calls of the model" : step_source_name(steps));
  if (steps.lanes() > 1)
    text += fmt::format(" in each of up to {} processes or threads", steps.lanes());
  const bool is_cut = std::ranges::any_of(steps.all(), &Step::unfinished);
  if (steps.steady_count() == 0)
    return text + (is_cut ? ", all warm-up or unfinished" : ", all warm-up");
  text += fmt::format(", {} of them warm-up", steps.warmup_count());
  if (is_cut) text += " and the last unfinished";
  if (const auto wall_ms = steps.steady_wall_ms()) {
    return text + fmt::format("; a steady step takes {} (median), {} (99th percentile)",
                              format_duration(*wall_ms),
                              format_duration(steps.steady_p99_ms().value_or(*wall_ms)));
  }
  return text + fmt::format("; a steady step has {} of logged work (median)",
                            format_duration(steps.steady_busy_ms().value_or(0)));
}

std::string share_of_step(const Profile& profile, double ms) {
  const double step_ms = profile.steps.mean_steady_ms();
  if (step_ms <= 0) return "an unknown share";
  return format_percent(ms / step_ms) +
         (profile.trace.has_clock ? " of it" : " of its logged work");
}

}  // namespace opscope::present
