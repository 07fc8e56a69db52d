#include "profiler/analysis/advice/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// How far back an event's neighbour on its own thread is looked for.
constexpr uint32_t kLookBack = 16;

}  // namespace

Ranked Ranking::top(size_t count) const {
  std::vector<std::pair<std::string, double>> all(ms_.begin(), ms_.end());
  std::ranges::stable_sort(all, std::greater(), &std::pair<std::string, double>::second);
  Ranked ranked{.others = all.size() - std::min(count, all.size())};
  for (size_t i = 0; i + ranked.others < all.size(); ++i) ranked.names.push_back(all[i].first);
  return ranked;
}

LayerKind Claim::main_layer() const {
  const auto most =
      std::ranges::max_element(ms_by_layer, {}, [](const auto& entry) { return entry.second; });
  return most != ms_by_layer.end() ? most->first : LayerKind::Unknown;
}

Analysis::Analysis(const Profile& subject)
    : profile(subject),
      trace(subject.trace),
      conversions(trace, subject.nesting, subject.steps),
      cache(subject),
      scope{.steady_only = subject.steps.steady_count() > 0},
      spent(overview(subject, scope)),
      resources(steady_resource_use(subject)),
      requests(request_times(subject)),
      threads(thread_use(subject, scope)),
      ticks(subject),
      stalls_(subject),
      idle_ms_(idle_ms_per_step(subject, requests) * subject.steps.steady_count()),
      claimed_(trace.events.size(), false),
      runs_model_(trace.processes.size(),
                  trace.processes.size() == 1 || !trace.has(EventKind::Execution)),
      reaches_onednn_(trace.events.size()) {
  for (uint32_t event = 0; subject.nesting.has_ops() && event < trace.events.size(); ++event) {
    const uint32_t op = subject.nesting.op(event);
    if (op != kNone && is_primitive(trace.events.kind[event])) reaches_onednn_[op] = true;
  }
  for (uint32_t event = 0; runs_model_.size() > 1 && event < trace.events.size(); ++event) {
    if (is_primitive(trace.events.kind[event])) runs_model_[trace.process_of(event)] = true;
  }
  for (const Descriptor& descriptor : trace.descriptors)
    layer_kinds_.push_back(layer_kind(descriptor));
}

void Analysis::take_page_faults(double ms_per_step) {
  if (measured_memory(trace)) {
    ms_per_fault_ = ms_per_step / resources.page_faults.value_or(1);
  } else {
    spread_share_ += ms_per_step / profile.steps.mean_steady_ms();
  }
}

void Analysis::take_stops(double ms_per_step) {
  is_throttled_ = true;
  spread_share_ += ms_per_step / profile.steps.mean_steady_ms();
}

double Analysis::own_ms(uint32_t event) const {
  // A quota's stops look like stalls, and must not be taken out twice.
  double ms = is_throttled_ ? trace.events.duration_ms[event] : stalls_.usual_ms(event);
  if (const Usage* usage = trace.usage(event))
    ms -= std::min(ms, ms_per_fault_ * static_cast<double>(usage->page_faults));
  return ms * (1 - std::min(spread_share_, 1.0));
}

void Analysis::note_place(Claim& claim, uint32_t event, double ms) const {
  const uint32_t layer = profile.nesting.layer_label(event);
  const bool is_label = layer != kNone || !is_primitive(trace.events.kind[event]);
  const uint32_t op = profile.nesting.op(event);
  const bool has_source = op != kNone && !trace.label(op).source.empty();
  auto& [example, total_ms] =
      claim.places[{is_label, layer != kNone ? layer : trace.events.subject[event],
                    has_source ? trace.events.subject[op] : kNone}];
  example = event;
  total_ms += ms;
  claim.saving_ms += ms;
}

bool Analysis::take(Claim& claim, uint32_t event, double share) {
  if (!is_open(event) || !is_in_model_process(event)) return false;
  claimed_[event] = true;
  newly_taken_.push_back(event);
  ++claim.events;
  note_place(claim, event, share * own_ms(event));
  return true;
}

double Analysis::creation_ms(uint32_t event) const {
  const Events& events = trace.events;
  const uint32_t op = profile.nesting.op(event);
  // Outside an op, the time around a creation could be anything.
  if (op == kNone || !trace.has_clock) return events.duration_ms[event];
  int64_t start_ns = events.start_ns[event];
  for (uint32_t before = event; before-- > op && event - before <= kLookBack;) {
    if (events.thread[before] != events.thread[event]) continue;
    start_ns = events.end_ns(before) <= start_ns ? events.end_ns(before) : events.start_ns[before];
    break;
  }
  const uint32_t next = event + 1;
  const bool runs_at_once = next < events.size() && events.kind[next] == EventKind::Execution &&
                            profile.nesting.op(next) == op;
  return std::max(to_ms((runs_at_once ? events.start_ns[next] : events.end_ns(event)) - start_ns),
                  events.duration_ms[event]);
}

bool Analysis::take_creation(Claim& claim, uint32_t event, double kept_ms) {
  if (!take(claim, event, 0)) return false;
  const double lost_ms = trace.events.duration_ms[event] - own_ms(event);
  note_place(claim, event, std::max(creation_ms(event) - lost_ms - kept_ms, 0.0));
  return true;
}

Claim Analysis::take_conversions(const std::function<bool(const Conversion&)>& is_chosen,
                                 const std::function<void(const Conversion&)>& taken) {
  Claim claim;
  for (const Conversion& conversion : conversions.all) {
    const uint32_t event = conversion.event;
    if (!conversion.is_avoidable || !is_chosen(conversion) || !take(claim, event)) continue;
    if (taken) taken(conversion);
    for (const uint32_t neighbour : {conversion.consumer, conversion.producer}) {
      const LayerKind layer =
          neighbour != kNone ? layer_kinds_[trace.events.subject[neighbour]] : LayerKind::Unknown;
      if (layer == LayerKind::Unknown) continue;
      claim.ms_by_layer[layer] += trace.events.duration_ms[event];
      break;
    }
  }
  return claim;
}

Change Analysis::change_for(Change::Kind kind, const Claim& claim) const {
  return {.kind = kind,
          .layer = claim.main_layer(),
          .has_opaque_tensors =
              std::ranges::count(trace.labels, OpClass::LayoutExit, &Label::op_class) > 0 ||
              std::ranges::count(conversions.all, Cause::Mispacked, &Conversion::cause) > 0};
}

void Analysis::for_each_compute(const std::function<void(uint32_t)>& visit) const {
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] == EventKind::Execution && !trace.descriptor(event).is_reorder &&
        is_open(event))
      visit(event);
  }
}

void Analysis::for_each_op(const std::function<void(uint32_t)>& visit) const {
  for (uint32_t event = 0; profile.nesting.has_ops() && event < trace.events.size(); ++event) {
    if (profile.nesting.op(event) == event && is_open(event) && is_in_model_process(event))
      visit(event);
  }
}

std::optional<double> Analysis::threads_of_an_op() const {
  if (trace.facts.runtime == Runtime::Sequential) return 1;
  return trace.facts.threads ? trace.facts.threads.only() : trace.facts.framework_threads.only();
}

double Analysis::whole_ms() const {
  const PrimitiveCosts& costs = spent.primitives;
  const double logged_ms =
      costs.exec_ms.value() + costs.create_ms.value() + spent.outside_ms.value_or(0);
  const double steps_ms = profile.steps.mean_steady_ms() * profile.steps.steady_count();
  return std::max(spent.busy_ms,
                  (trace.has_compute ? logged_ms : std::max(logged_ms, steps_ms)) - idle_ms_);
}

std::string Analysis::how_many(int64_t count, std::string_view noun,
                               std::string_view plural) const {
  const uint32_t steps = profile.steps.steady_count();
  if (steps == 0) return counted(static_cast<uint64_t>(count), noun, plural) + " in all";
  if (count < steps)
    return fmt::format("{} in {}", counted(static_cast<uint64_t>(count), noun, plural),
                       counted(steps, "steady step"));
  return counted(static_cast<uint64_t>(std::llround(static_cast<double>(count) / steps)), noun,
                 plural) +
         " a step";
}

std::string Analysis::with_source(const std::string& name, uint32_t event) const {
  const uint32_t op = profile.nesting.op(event);
  if (op == kNone || trace.label(op).source.empty()) return name;
  return fmt::format("{} ({})", name, trace.label(op).source);
}

Ranked Analysis::where(const Claim& claim) const {
  Ranking ranking;
  for (const auto& [key, place] : claim.places) {
    const auto [event, ms] = place;
    if (key.is_label) {
      const Label& label = trace.labels[key.id];
      ranking.add(with_source(label.layer.empty() ? label.name : label.layer, event), ms);
      continue;
    }
    const uint32_t op = profile.nesting.op(event);
    const Descriptor& descriptor = trace.descriptor(event);
    const std::string& name = op != kNone ? trace.label(op).name : descriptor.kind.text;
    ranking.add(with_source(fmt::format("{} {}", name, descriptor.shape), event), ms);
  }
  return ranking.top();
}

}  // namespace opscope::advice
