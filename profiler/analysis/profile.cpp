#include "profiler/analysis/profile.hpp"

#include <fmt/core.h>

#include "traces/text.hpp"

namespace opscope {

Result Profile::start_result() const {
  Result result{.environment = trace.environment, .warnings = trace.warnings};
  const Environment& environment = trace.environment;
  if (const auto command = environment.get("command"); !command.empty()) {
    result.summary.emplace_back("Command", shortened(printable(command), 160));
  }
  std::vector<std::string> facts;
  const auto add = [&](std::string_view key, std::string_view before, std::string_view after) {
    const auto value = environment.get(key);
    if (!value.empty()) facts.push_back(fmt::format("{}{}{}", before, printable(value), after));
  };
  add("framework", "", "");
  add("onednn_version", "oneDNN ", "");
  add("isa", "", "");
  add("threads", "", environment.get("threads") == "1" ? " thread" : " threads");
  if (!facts.empty()) result.summary.emplace_back("Ran on", join(facts, ", "));
  if (const auto method = environment.get("capture"); !method.empty()) {
    const auto reason = environment.get("capture_reason");
    result.summary.emplace_back(
        "Capture", reason.empty() ? printable(method)
                                  : fmt::format("{}, because {}; a log has no buffer addresses or "
                                                "ukernel calls",
                                                printable(method), printable(reason)));
  }
  if (const auto fallbacks = environment.get("fallbacks"); !fallbacks.empty()) {
    result.summary.emplace_back("Fallbacks", "on reference kernels: " + printable(fallbacks));
  }
  return result;
}

std::string Profile::share_of_step(double ms) const {
  const double step_ms = steps.mean_steady_ms();
  if (step_ms <= 0) return "an unknown share";
  return format_percent(ms / step_ms) + (trace.has_clock ? " of it" : " of its logged work");
}

}  // namespace opscope
