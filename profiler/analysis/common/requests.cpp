#include "profiler/analysis/common/requests.hpp"

#include <algorithm>
#include <utility>

#include "traces/support/statistics.hpp"

namespace opscope {
namespace {

/// A call, a preparation or a generation that lies in none of those.
struct Stretch {
  enum class Kind : uint8_t { Preparation, OtherCall, Core, NextToken } kind;
  int64_t start_ns = 0, end_ns = 0;
  int64_t model_ns = 0, calls = 0;
  bool is_steady = false;
  int64_t ops_before_ns = 0;  ///< between the stretch before and this one
};

struct Request {
  uint32_t process = 0;
  int64_t start_ns = 0;  ///< of its core
  int64_t calls = 0;
  double preparing_ms = 0, model_ms = 0, between_calls_ms = 0, following_ms = 0;
  double lead_ms = 0;  ///< of all that, before its core
  bool is_steady = false, is_whole = true;

  double ms() const { return preparing_ms + model_ms + between_calls_ms + following_ms; }
};

struct ThreadStory {
  std::vector<Stretch> stretches;
  std::vector<ThreadClock> clocks;
  int64_t ops_ns = 0, ops_until_ns = 0, call_until_ns = 0;

  const ThreadClock* clock_at(int64_t time_ns) const {
    const auto found = std::ranges::lower_bound(clocks, time_ns, {}, &ThreadClock::time_ns);
    return found != clocks.end() && found->time_ns == time_ns ? &*found : nullptr;
  }
  const ThreadClock* edge_beside(const ThreadClock* clock, int side, ThreadClock::Edge edge) const {
    if (clock == nullptr) return nullptr;
    const ptrdiff_t index = clock - clocks.data() + side;
    return index >= 0 && index < std::ssize(clocks) && clock[side].edge == edge ? clock + side
                                                                                : nullptr;
  }
};

/// The part of a gap that was no waiting for something to do.
std::optional<double> busy_ms(const ThreadClock* from, const ThreadClock* to, int64_t ops_ns) {
  if (from == nullptr || to == nullptr) return std::nullopt;
  const int64_t wall_ns = to->time_ns - from->time_ns;
  return to_ms(from->sleeps == to->sleeps
                   ? wall_ns
                   : std::min(wall_ns, std::max(to->cpu_ns - from->cpu_ns, ops_ns)));
}

std::vector<ThreadStory> thread_stories(const Profile& profile) {
  using enum Stretch::Kind;
  const Trace& trace = profile.trace;
  std::vector<ThreadStory> stories(trace.threads.size());
  for (const ThreadClock& clock : trace.activity.clocks)
    stories[clock.thread].clocks.push_back(clock);
  std::vector<bool> has_generated(trace.processes.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    ThreadStory& story = stories[trace.events.thread[event]];
    const EventKind kind = trace.events.kind[event];
    const OpClass range =
        kind == EventKind::Range ? trace.label(event).op_class() : OpClass::Unknown;
    const int64_t start_ns = trace.events.start_ns[event], end_ns = trace.events.end_ns(event);
    if (!story.stretches.empty() && start_ns < story.stretches.back().end_ns) {
      Stretch& around = story.stretches.back();
      if (kind != EventKind::Call || around.kind == Preparation || start_ns < story.call_until_ns)
        continue;
      around.model_ns += end_ns - start_ns;
      ++around.calls;
      story.call_until_ns = end_ns;
      continue;
    }
    Stretch stretch{Preparation, start_ns, end_ns};
    if (kind == EventKind::Call) {
      const Step* step = profile.steps.of(event);
      const bool opens_step = step != nullptr && step->start_ns == start_ns;
      stretch = {!opens_step                                 ? OtherCall
                 : profile.phases.of(event) == Phase::Decode ? NextToken
                                                             : Core,
                 start_ns,
                 end_ns,
                 end_ns - start_ns,
                 1,
                 opens_step && step->steady};
      story.call_until_ns = end_ns;
    } else if (range == OpClass::Generation) {
      stretch = {Core, start_ns, end_ns, 0, 0, has_generated[trace.process_of(event)]};
      has_generated[trace.process_of(event)] = true;
    } else if (range != OpClass::Preparation && !sets_up_a_model(range)) {
      if ((range == OpClass::InputWait || profile.nesting.is_unit(event)) &&
          start_ns >= story.ops_until_ns)
        story.ops_ns += (story.ops_until_ns = end_ns) - start_ns;
      continue;
    }
    stretch.ops_before_ns = std::exchange(story.ops_ns, 0);
    story.stretches.push_back(stretch);
  }
  return stories;
}

/// What comes after a core is that request's, until something is prepared for the next.
void add_requests(const ThreadStory& story, uint32_t process, std::vector<Request>& requests) {
  using enum Stretch::Kind;
  const size_t first = requests.size();
  Request next{process};
  bool is_preparing = true;
  const ThreadClock* last_end = nullptr;
  for (const Stretch& stretch : story.stretches) {
    const ThreadClock* start = story.clock_at(stretch.start_ns);
    if (const ThreadClock* birth = story.edge_beside(start, -1, ThreadClock::Edge::Start)) {
      // A new thread may have taken the number of one that has ended.
      last_end = birth;
      is_preparing = true;
    }
    const auto gap_ms = busy_ms(last_end, start, stretch.ops_before_ns);
    last_end = story.clock_at(stretch.end_ns);
    const bool goes_on = stretch.kind == NextToken && requests.size() > first;
    Request& before = is_preparing && !goes_on ? next : requests.back();
    (goes_on        ? before.between_calls_ms
     : is_preparing ? before.preparing_ms
                    : before.following_ms) += gap_ms.value_or(0);
    before.is_whole &= gap_ms.has_value();

    is_preparing |= stretch.kind == Preparation || stretch.kind == Core;
    Request& own = is_preparing && !goes_on ? next : requests.back();
    own.calls += stretch.calls;
    own.model_ms += to_ms(stretch.model_ns);
    (stretch.kind == Preparation ? own.preparing_ms : own.between_calls_ms) +=
        to_ms(stretch.end_ns - stretch.start_ns - stretch.model_ns);
    if (stretch.kind != Core) continue;
    next.start_ns = stretch.start_ns;
    next.lead_ms = next.ms() - to_ms(stretch.end_ns - stretch.start_ns);
    next.is_steady = stretch.is_steady;
    requests.push_back(std::exchange(next, {process}));
    is_preparing = false;
  }
  if (is_preparing) return;
  const auto gap_ms =
      busy_ms(last_end, story.edge_beside(last_end, 1, ThreadClock::Edge::End), story.ops_ns);
  requests.back().following_ms += gap_ms.value_or(0);
  requests.back().is_whole &= gap_ms.has_value();
}

double mean_idle_ms(std::vector<Request> requests) {
  const auto begins_ms = [](const Request& request) {
    return to_ms(request.start_ns) - request.lead_ms;
  };
  std::ranges::sort(requests, {}, [&](const Request& request) {
    return std::pair(request.process, begins_ms(request));
  });
  double idle_ms = 0, gaps = 0, until_ms = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    const Request& request = requests[i];
    if (i == 0 || requests[i - 1].process != request.process) {
      until_ms = begins_ms(request);
    } else if (requests[i - 1].is_steady) {
      idle_ms += std::max(begins_ms(request) - until_ms, 0.0);
      ++gaps;
    }
    until_ms = std::max(until_ms, begins_ms(request) + request.ms());
  }
  return gaps > 0 ? idle_ms / gaps : 0;
}

}  // namespace

std::optional<RequestTimes> request_times(const Profile& profile) {
  const Trace& trace = profile.trace;
  const bool generates =
      std::ranges::count(trace.labels, OpClass::Generation, &Label::op_class) > 0;
  if (trace.activity.clocks.empty() ||
      (profile.steps.source() != Steps::Source::Calls && !generates))
    return std::nullopt;
  std::vector<Request> requests;
  const std::vector<ThreadStory> stories = thread_stories(profile);
  for (size_t thread = 0; thread < stories.size(); ++thread)
    add_requests(stories[thread], trace.threads[thread].process, requests);
  RequestTimes times{.idle_ms = mean_idle_ms(requests)};
  std::erase_if(requests, [](const Request& request) { return !request.is_steady; });
  // What follows the last one is unknown, which matters little if it is the only one.
  if (std::ranges::any_of(requests, &Request::is_whole))
    std::erase_if(requests, [](const Request& request) { return !request.is_whole; });
  if (requests.empty()) return std::nullopt;
  times.count = std::ssize(requests);
  times.knows_preparing =
      std::ranges::count(trace.labels, OpClass::Preparation, &Label::op_class) > 0;
  std::vector<double> all_ms;
  const auto count = static_cast<double>(times.count);
  for (const Request& request : requests) {
    times.calls += static_cast<double>(request.calls) / count;
    (times.knows_preparing ? times.preparing_ms : times.following_ms) +=
        request.preparing_ms / count;
    times.model_ms += request.model_ms / count;
    times.between_calls_ms += request.between_calls_ms / count;
    times.following_ms += request.following_ms / count;
    all_ms.push_back(request.ms());
  }
  times.median_ms = *median(all_ms);
  return times;
}

double idle_ms_per_step(const Profile& profile, const std::optional<RequestTimes>& requests) {
  const Steps& steps = profile.steps;
  if (!requests || steps.steady_count() == 0 || steps.are_bare_calls()) return 0;
  return std::min(requests->idle_ms * static_cast<double>(requests->count) / steps.steady_count(),
                  steps.mean_steady_ms());
}

}  // namespace opscope
