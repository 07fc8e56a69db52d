#include "profiler/analysis/report/step_timeline.hpp"

#include <algorithm>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::map<Excerpt::Kind, std::vector<Excerpt>> generation_excerpts(const Profile& profile) {
  const Events& events = profile.trace.events;
  std::map<Excerpt::Kind, std::vector<Excerpt>> found;
  for (const auto& calls : profile.phases.generation()) {
    for (const Phases::Call& call : calls) {
      Excerpt own{
          .kind = call.phase == Phase::Prefill ? Excerpt::Kind::Prefill : Excerpt::Kind::Decode,
          .start_ns = events.start_ns[call.event],
          .end_ns = call.end_ns,
          .thread = events.thread[call.event]};
      found[own.kind].push_back(own);
      auto& requests = found[own.kind = Excerpt::Kind::Request];
      if (call.phase == Phase::Prefill || &call == calls.data()) requests.push_back(own);
      requests.back().end_ns = call.end_ns;
    }
  }
  return found;
}

bool lies_in(const Profile& profile, const Excerpt& excerpt, uint32_t event) {
  if (excerpt.step != nullptr) return profile.steps.of(event) == excerpt.step;
  const Events& events = profile.trace.events;
  return excerpt.thread == kNone ||
         (events.thread[event] == excerpt.thread && events.start_ns[event] >= excerpt.start_ns &&
          events.start_ns[event] < excerpt.end_ns);
}

}  // namespace

const Step* median_step(const Profile& profile) {
  std::vector<const Step*> steps;
  for (const Step& step : profile.steps.all()) {
    if (step.steady && (steps.empty() || step.lane == steps.front()->lane)) steps.push_back(&step);
  }
  if (steps.empty()) return nullptr;
  if (steps.size() > 1 && steps.back()->open_ended) steps.pop_back();
  std::ranges::stable_sort(steps, {}, &Step::wall_ms);
  return steps[(steps.size() - 1) / 2];
}

std::vector<Excerpt> notable_excerpts(const Profile& profile) {
  const Events& events = profile.trace.events;
  std::vector<Excerpt> chosen;
  for (auto& [kind, all] : generation_excerpts(profile)) {
    std::ranges::stable_sort(all, {}, [](const Excerpt& one) { return one.end_ns - one.start_ns; });
    chosen.push_back(all[(all.size() - 1) / 2]);
    if (all.size() > 1) chosen.emplace_back(all.back()).pick = Excerpt::Pick::Slowest;
  }
  if (!chosen.empty()) return chosen;
  const Step* typical = median_step(profile);
  if (typical == nullptr) {
    Excerpt whole;
    for (uint32_t event = 0; event < events.size(); ++event)
      whole.end_ns = std::max(whole.end_ns, events.end_ns(event));
    return {whole};
  }
  const auto& steps = profile.steps.all();
  const auto slowest = std::ranges::max_element(
      steps, {}, [](const Step& step) { return std::pair(step.steady, step.wall_ms()); });
  for (const auto& [pick, step] : {std::pair(Excerpt::Pick::Typical, typical),
                                   {Excerpt::Pick::Slowest, &*slowest},
                                   {Excerpt::Pick::First, steps.data()}}) {
    if (std::ranges::count(chosen, step, &Excerpt::step) == 0)
      chosen.push_back({Excerpt::Kind::Step, pick, step->start_ns, step->end_ns, step});
  }
  return chosen;
}

StepTimeline step_timeline(const Profile& profile, const Excerpt& excerpt, size_t most_events) {
  const Events& events = profile.trace.events;
  StepTimeline timeline;
  std::vector<uint32_t> shown;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (!marks_step(events.kind[event]) && lies_in(profile, excerpt, event)) shown.push_back(event);
  }
  if (shown.size() > most_events) {
    timeline.left_out = shown.size() - most_events;
    std::ranges::nth_element(
        shown, shown.begin() + static_cast<ptrdiff_t>(most_events), {},
        [&](uint32_t event) { return std::pair(-events.duration_ms[event], event); });
    shown.resize(most_events);
    std::ranges::sort(shown);
  }
  std::unordered_map<uint32_t, uint32_t> depths;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<uint32_t>> tracks;
  for (const uint32_t event : shown) {
    uint32_t outer = profile.nesting.parent(event);
    while (outer != kNone && !depths.contains(outer)) outer = profile.nesting.parent(outer);
    const uint32_t depth = outer != kNone ? depths[outer] + 1 : 0;
    tracks[{events.thread[event], depths[event] = depth}].push_back(event);
  }
  for (auto& [place, in_track] : tracks)
    timeline.tracks.push_back({place.first, place.second, std::move(in_track)});
  return timeline;
}

std::vector<uint32_t> events_matching(const Profile& profile, std::string_view text) {
  const Trace& trace = profile.trace;
  const std::string wanted = lowercase(text);
  const auto matches = [&](const std::string& words) { return contains(lowercase(words), wanted); };
  std::vector<bool> by_label, by_descriptor;
  for (const Label& label : trace.labels)
    by_label.push_back(matches(label.name + '\n' + label.layer));
  for (const Descriptor& d : trace.descriptors)
    by_descriptor.push_back(matches(d.kind.text + ' ' + d.shape + '\n' + d.impl.text));
  std::vector<uint32_t> found;
  std::vector<bool> is_covered(trace.events.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t parent = profile.nesting.parent(event);
    const EventKind kind = trace.events.kind[event];
    if (parent != kNone && is_covered[parent]) {
      is_covered[event] = true;
    } else if (!marks_step(kind) &&
               (is_primitive(kind) ? by_descriptor : by_label)[trace.events.subject[event]]) {
      is_covered[event] = true;
      found.push_back(event);
    }
  }
  return found;
}

}  // namespace opscope
