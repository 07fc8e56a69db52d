#include "profiler/analysis/common/profile.hpp"

#include <fmt/core.h>

#include "traces/frameworks/frameworks.hpp"
#include "traces/support/text.hpp"

namespace opscope {

Trace Profile::classified(Trace source) {
  classify_ops(source);
  return source;
}

Result Profile::start_result() const {
  const Facts& facts = trace.facts;
  Result result{.environment = Environment(facts), .warnings = trace.warnings};
  if (facts.command)
    result.summary.emplace_back("Command", shortened(printable(facts.command.text()), 160));
  std::vector<std::string> parts;
  const auto add = [&](const auto& fact, std::string_view before, std::string_view after) {
    if (fact) parts.push_back(fmt::format("{}{}{}", before, printable(fact.text()), after));
  };
  add(facts.framework, "", "");
  add(facts.onednn_version, "oneDNN ", "");
  add(facts.isa, "", "");
  add(facts.threads, "", facts.threads == 1 ? " thread" : " threads");
  if (!parts.empty()) result.summary.emplace_back("Ran on", join(parts, ", "));
  if (facts.capture) {
    const std::string method = printable(facts.capture.text());
    result.summary.emplace_back(
        "Capture",
        !facts.capture_reason
            ? method
            : fmt::format("{}, because {}; a log has no buffer addresses or ukernel calls", method,
                          printable(facts.capture_reason.text())));
  }
  if (facts.fallbacks)
    result.summary.emplace_back("Fallbacks",
                                "on reference kernels: " + printable(facts.fallbacks.text()));
  return result;
}

std::string Profile::share_of_step(double ms) const {
  const double step_ms = steps.mean_steady_ms();
  if (step_ms <= 0) return "an unknown share";
  return format_percent(ms / step_ms) + (trace.has_clock ? " of it" : " of its logged work");
}

}  // namespace opscope
