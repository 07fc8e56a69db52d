#include "traces/frameworks/recorded_frameworks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "traces/frameworks/frameworks.hpp"
#include "traces/model/nesting.hpp"

namespace opscope {
namespace {

struct Activity {
  double ops_ms = 0, calls_ms = 0;
};

std::map<Framework, Activity> activity_by_framework(const Trace& trace) {
  std::map<Framework, Activity> activity;
  const Nesting nesting(trace);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const bool is_call = trace.events.kind[event] == EventKind::Call;
    if (!is_call && nesting.op(event) != event) continue;
    Activity& own = activity[trace.label(event).framework];
    (is_call ? own.calls_ms : own.ops_ms) += trace.events.duration_ms[event];
  }
  activity.erase(Framework::Other);
  return activity;
}

}  // namespace

void rank_frameworks(Trace& trace) {
  const Fact<FrameworkRelease> noted = trace.facts.framework;
  if (noted.all().size() < 2) return;
  auto activity = activity_by_framework(trace);
  const bool has_any_run = !activity.empty();
  std::vector<std::pair<double, std::string>> ranked;
  for (size_t i = 0; i < noted.all().size(); ++i) {
    const FrameworkRelease& release = noted.all()[i];
    // A hook in the library knows the framework, and one in Python its version too.
    const bool is_told_better =
        !release.version && std::ranges::any_of(noted.all(), [&](const FrameworkRelease& other) {
          return other.framework == release.framework && other.version;
        });
    const auto [ops_ms, calls_ms] = activity[release.framework];
    if (!is_told_better && (!has_any_run || ops_ms + calls_ms > 0))
      ranked.emplace_back(std::max(ops_ms, calls_ms), noted.texts()[i]);
  }
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<double, std::string>::first);
  trace.facts.framework = {};
  for (const auto& [ms, text] : ranked) trace.facts.framework.add(text);
}

void name_instructions(Trace& trace) {
  const auto is_instruction = [](const Label& op) {
    const FrameworkTraits& traits = traits_of(op.framework);
    return traits.runs_fixed_program && op.layer.empty() && !traits.is_eager(op);
  };
  if (std::ranges::none_of(trace.labels, is_instruction)) return;
  struct OpenCall {
    uint32_t label = kNone;
    int64_t end_ns = INT64_MIN;
    std::map<uint32_t, uint32_t> counts;  ///< by an op's label
  };
  std::vector<OpenCall> calls(trace.threads.size());
  std::map<std::array<uint32_t, 3>, uint32_t> named;
  uint32_t first_model = kNone;
  Events& events = trace.events;
  for (uint32_t event = 0; event < events.size(); ++event) {
    OpenCall& call = calls[events.thread[event]];
    const uint32_t label = events.subject[event];
    if (events.kind[event] == EventKind::Call) call = {label, events.end_ns(event)};
    if (events.kind[event] != EventKind::Op || events.start_ns[event] >= call.end_ns ||
        !is_instruction(trace.labels[label]))
      continue;
    const uint32_t place = call.counts[label]++;
    const auto [entry, is_new] = named.try_emplace({call.label, label, place});
    if (is_new) {
      if (first_model == kNone) first_model = call.label;
      Label op = trace.labels[label];
      op.layer = fmt::format("{}{}.{}",
                             call.label == first_model ? "" : trace.labels[call.label].name + '.',
                             op.name.substr(op.name.find('.') + 1), place);
      entry->second = trace.intern_label(op);
    }
    events.subject[event] = entry->second;
  }
}

void warn_of_unseen_ops(Trace& trace) {
  for (const auto& [framework, own] : activity_by_framework(trace)) {
    const std::string_view why = traits_of(framework).why_no_ops;
    if (own.calls_ms > 0 && own.ops_ms == 0 && !why.empty()) trace.warnings.emplace_back(why);
  }
}

}  // namespace opscope
