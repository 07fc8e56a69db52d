#include "profiler/analysis/prediction/benchdnn.hpp"

#include <algorithm>

#include "profiler/analysis/prediction/benchdnn_syntax.hpp"

namespace opscope {

std::vector<BenchdnnCommand> benchdnn_commands(const Profile& profile, size_t most) {
  const Trace& trace = profile.trace;
  trace.require_primitives("whatif");
  const double steps = profile.steps.steady_count();
  std::vector<std::pair<double, uint32_t>> ranked(trace.descriptors.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Execution ||
        (steps > 0 && !profile.steps.is_steady(event)))
      continue;
    ranked[trace.events.subject[event]].first += trace.events.duration_ms[event];
    ranked[trace.events.subject[event]].second = event;
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<BenchdnnCommand> commands;
  for (size_t i = 0; i < std::min(most, ranked.size()) && ranked[i].first > 0; ++i) {
    const auto [ms, event] = ranked[i];
    const Descriptor& d = trace.descriptor(event);
    BenchdnnCommand entry{d.kind.text, d.impl.text, ms};
    if (steps > 0) entry.ms_per_step = ms / steps;
    entry.command = benchdnn_command(d, entry.left_out);
    commands.push_back(std::move(entry));
  }
  return commands;
}

}  // namespace opscope
