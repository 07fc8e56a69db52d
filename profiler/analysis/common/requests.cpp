#include "profiler/analysis/common/requests.hpp"

#include <algorithm>
#include <utility>

#include "profiler/analysis/common/thread_use.hpp"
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
  double other_threads_ms = 0;
  double lead_ms = 0;  ///< of all that, before its core
  bool is_steady = false, is_whole = true;

  double begins_ms() const { return to_ms(start_ns) - lead_ms; }
  double ms() const {
    return preparing_ms + model_ms + between_calls_ms + following_ms + other_threads_ms;
  }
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

/// Models that work on one request follow each other at once, or in a fixed order. Where neither
/// holds, as with the endpoints of a server, each call that follows a wait is a request's core.
void separate_other_models(ThreadStory& story) {
  using enum Stretch::Kind;
  constexpr double kShortestWaitMs = 1;
  std::vector<double> waits_for_cores;
  std::vector<std::pair<Stretch*, double>> others;
  std::map<int, size_t> cores_by_others;
  const ThreadClock* last_end = nullptr;
  double wait_ms = 0;
  int since_core = 0;
  bool is_steady = false;
  for (Stretch& stretch : story.stretches) {
    const ThreadClock* start = story.clock_at(stretch.start_ns);
    if (const auto busy = busy_ms(last_end, start, stretch.ops_before_ns))
      wait_ms += to_ms(start->time_ns - last_end->time_ns) - *busy;
    last_end = story.clock_at(stretch.end_ns);
    if (stretch.kind == Core) {
      if (std::exchange(is_steady, stretch.is_steady)) {
        waits_for_cores.push_back(wait_ms);
        ++cores_by_others[since_core];
      }
      since_core = 0;
    } else if (stretch.kind == OtherCall && is_steady) {
      others.emplace_back(&stretch, wait_ms);
      ++since_core;
    }
    if (stretch.kind != Preparation) wait_ms = 0;
  }
  constexpr double kFixedOrder = 0.8;
  if (std::ranges::any_of(cores_by_others, [&](const auto& entry) {
        return entry.first > 0 && static_cast<double>(entry.second) >=
                                      kFixedOrder * static_cast<double>(waits_for_cores.size());
      }))
    return;
  const double least_ms = std::max(kShortestWaitMs, median(waits_for_cores).value_or(0) / 10);
  const size_t all = others.size();
  std::erase_if(others, [&](const auto& other) { return other.second < least_ms; });
  if (2 * others.size() <= all) return;
  for (const auto& [stretch, ms] : others)
    std::tie(stretch->kind, stretch->is_steady) = std::pair(Core, true);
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

/// When each process has a request in hand, in order and without overlaps.
std::vector<std::map<double, double>> busy_times(const Trace& trace,
                                                 std::vector<Request> requests) {
  std::ranges::sort(requests, {}, &Request::begins_ms);
  std::vector<std::map<double, double>> ends_by_start(trace.processes.size());
  for (const Request& request : requests) {
    std::map<double, double>& own = ends_by_start[request.process];
    const bool goes_on = !own.empty() && request.begins_ms() <= own.rbegin()->second;
    double& end_ms = goes_on ? own.rbegin()->second : own[request.begins_ms()];
    end_ms = std::max(end_ms, request.begins_ms() + request.ms());
  }
  return ends_by_start;
}

/// An event loop or an executor does its share of a request on a thread that calls no model. Such a
/// thread rests while the request is on another, as one with work of its own does not.
void add_other_threads_work(const Profile& profile, const std::vector<ThreadStory>& stories,
                            std::vector<Request>& requests) {
  constexpr double kResting = 0.2, kLeastShare = 0.02;
  struct Sums {
    double beside_ms = 0, between_ms = 0, requests_ms = 0, covered_ms = 0, count = 0;
  };
  const Trace& trace = profile.trace;
  const auto span = span_of(profile, {.steady_only = true});
  const auto busy = busy_times(trace, requests);
  std::vector<bool> has_requests;
  has_requests.reserve(stories.size());
  for (const ThreadStory& story : stories)
    has_requests.push_back(std::ranges::any_of(story.stretches, &Stretch::is_steady));
  std::vector<Sums> sums(trace.processes.size());
  for (const Tick& tick : during(trace.activity.ticks, span)) {
    const Pool& pool = trace.activity.pools[tick.pool];
    if (tick.state != ThreadState::Working ||
        (pool.kind != PoolKind::Main && pool.kind != PoolKind::Python) ||
        (tick.thread != kNone && has_requests[tick.thread]))
      continue;
    const auto later = busy[pool.process].upper_bound(to_ms(tick.time_ns));
    const bool is_beside =
        later != busy[pool.process].begin() && to_ms(tick.time_ns) < std::prev(later)->second;
    (is_beside ? sums[pool.process].beside_ms : sums[pool.process].between_ms) +=
        to_ms(tick.weight_ns);
  }
  for (size_t process = 0; process < sums.size(); ++process) {
    for (const auto& [start_ms, end_ms] : busy[process])
      sums[process].covered_ms += std::max(
          std::min(end_ms, to_ms(span.end_ns)) - std::max(start_ms, to_ms(span.start_ns)), 0.0);
  }
  for (const Request& request : requests) {
    sums[request.process].count += request.is_steady ? 1 : 0;
    sums[request.process].requests_ms += request.is_steady ? request.ms() : 0;
  }
  for (Request& request : requests) {
    const Sums& own = sums[request.process];
    const double gaps_ms = to_ms(span.end_ns - span.start_ns) - own.covered_ms;
    if (own.count < 2 || own.between_ms < kLeastShare * own.requests_ms ||
        own.beside_ms * gaps_ms > kResting * own.between_ms * own.covered_ms)
      continue;
    // The steady steps span one gap fewer than they have requests.
    request.other_threads_ms = own.between_ms / (own.count - 1);
    request.lead_ms += request.other_threads_ms;
  }
}

double mean_idle_ms(std::vector<Request> requests) {
  std::ranges::sort(requests, {}, [](const Request& request) {
    return std::pair(request.process, request.begins_ms());
  });
  double idle_ms = 0, gaps = 0, until_ms = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    const Request& request = requests[i];
    if (i == 0 || requests[i - 1].process != request.process) {
      until_ms = request.begins_ms();
    } else if (requests[i - 1].is_steady) {
      idle_ms += std::max(request.begins_ms() - until_ms, 0.0);
      ++gaps;
    }
    until_ms = std::max(until_ms, request.begins_ms() + request.ms());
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
  std::vector<ThreadStory> stories = thread_stories(profile);
  for (size_t thread = 0; thread < stories.size(); ++thread) {
    separate_other_models(stories[thread]);
    add_requests(stories[thread], trace.threads[thread].process, requests);
  }
  add_other_threads_work(profile, stories, requests);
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
    times.other_threads_ms += request.other_threads_ms / count;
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
