#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// How many primitives run at once, on average while any does.
double concurrent_callers(const Inquiry& inquiry) {
  const Events& events = inquiry.trace.events;
  double summed_ns = 0;
  double covered_ns = 0;
  int64_t until_ns = 0;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (events.kind[event] != EventKind::Execution) continue;
    const int64_t end_ns = events.end_ns(event);
    summed_ns += static_cast<double>(end_ns - events.start_ns[event]);
    covered_ns += static_cast<double>(
        std::max<int64_t>(end_ns - std::max(until_ns, events.start_ns[event]), 0));
    until_ns = std::max(until_ns, end_ns);
  }
  return covered_ns > 0 ? std::round(summed_ns / covered_ns) : 1;
}

/// The ops that ran no primitive, or else the gaps by the primitive before them.
Ranking time_off_onednn(const Inquiry& inquiry) {
  const Trace& trace = inquiry.trace;
  const Nesting& nesting = inquiry.profile.nesting;
  std::vector<double> by_label(trace.labels.size(), 0);
  std::vector<double> by_descriptor(trace.descriptors.size(), 0);
  uint32_t previous = kNone;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (!inquiry.is_in_model_process(event) || !inquiry.scope.holds(inquiry.profile, event))
      continue;
    const uint32_t op = nesting.op(event);
    const bool primitive = is_primitive(trace.events.kind[event]);
    if (op == event || (op != kNone && primitive)) {
      by_label[trace.events.subject[op]] += (primitive ? -1 : 1) * trace.events.duration_ms[event];
    }
    if (!primitive || nesting.has_ops()) continue;
    if (previous != kNone)
      by_descriptor[trace.events.subject[previous]] +=
          to_ms(trace.events.start_ns[event] - trace.events.end_ns(previous));
    previous = event;
  }
  Ranking ranking;
  double in_ops_ms = 0;
  for (size_t i = 0; i < by_label.size(); ++i) {
    if (by_label[i] > 0) ranking.add(trace.labels[i].name, by_label[i]);
    in_ops_ms += by_label[i];
  }
  const double between_ops_ms = inquiry.spent.outside_ms.value_or(0) - in_ops_ms;
  if (nesting.has_ops() && between_ops_ms > 0) ranking.add("(between ops)", between_ops_ms);
  for (size_t i = 0; i < by_descriptor.size(); ++i) {
    if (by_descriptor[i] > 0)
      ranking.add(
          fmt::format("after {} {}", trace.descriptors[i].kind.text, trace.descriptors[i].shape),
          by_descriptor[i]);
  }
  return ranking;
}

}  // namespace

std::optional<Finding> thread_count(Inquiry& inquiry) {
  constexpr double kManyCpus = 4;
  const Facts& run = inquiry.trace.facts;
  const bool is_sequential = run.runtime == Runtime::Sequential;
  const std::optional<double> threads = is_sequential ? 1 : run.threads.only();
  const std::optional<double> allowed = run.cpus.only();
  if (!threads || !allowed || inquiry.spent.primitives.exec_calls == 0) return std::nullopt;
  const double cpus = std::min(*allowed, std::ceil(run.cpu_quota.only().value_or(*allowed)));
  // Callers share a thread pool, and each gets a team of its own from OpenMP.
  const double callers = run.runtime == Runtime::OpenMp ? concurrent_callers(inquiry) : 1;
  const std::string facts = fmt::format(
      "oneDNN ran {:g} thread(s){} on {:g} usable CPU(s).", *threads,
      callers > 1 ? fmt::format(" for each of {:g} callers at once", callers) : "", cpus);
  if (is_sequential && cpus >= kManyCpus) {
    return Finding{.where = {{"the whole run"}},
                   .evidence = facts + " This build has no threading.",
                   .changes = {{Change::Kind::UseThreadedBuild}},
                   .rows = ReportRows{GroupKey::Thread}};
  }
  const bool too_many = *threads > 1 && *threads * callers > cpus;
  if (!too_many && (*threads * callers > 1 || cpus < kManyCpus)) return std::nullopt;
  const double best = std::max(1.0, std::floor(cpus / callers));
  return Finding{
      .where = {{"the whole run"}},
      .evidence = facts + (too_many ? " Threads that wait for a CPU hold up every kernel."
                                    : " The rest stand idle."),
      .changes = {{Change::Kind::SetThreads, std::llround(best)}},
      .rows = ReportRows{GroupKey::Thread}};
}

std::optional<Finding> outside_onednn(Inquiry& inquiry) {
  const double outside_ms = inquiry.spent.outside_ms.value_or(0);
  if (2 * outside_ms <= inquiry.whole_ms()) return std::nullopt;
  const Ranked places = time_off_onednn(inquiry).top(5);
  return Finding{
      .where = places,
      .evidence = fmt::format("{} of the time is outside oneDNN, so no change to its primitives "
                              "can save more than the rest.",
                              format_percent(outside_ms / inquiry.whole_ms())),
      .changes = {{Change::Kind::LookOutsideOnednn}},
      .rows = ReportRows{.names = inquiry.profile.nesting.has_ops() ? places.names
                                                                    : std::vector<std::string>()}};
}

}  // namespace opscope::advice
