#include "traces/importers/spool_nodes.hpp"

#include <algorithm>

#include "traces/file/spool_layout.hpp"
#include "traces/importers/chrome_trace.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

namespace fs = std::filesystem;

uint32_t thread_numbered(Trace& trace, uint32_t process, std::optional<int64_t> tid) {
  const auto found = std::ranges::find_if(trace.threads, [&](const Thread& thread) {
    return thread.process == process && thread.tid == tid;
  });
  return found != trace.threads.end() ? static_cast<uint32_t>(found - trace.threads.begin())
                                      : trace.add_thread({process, tid});
}

struct ProfileOrigin {
  int64_t pid = 0, start_ns = 0;
  uint32_t process = 0;
};

void splice(Trace& trace, const Trace& profile, const ProfileOrigin& origin, int64_t from_ns,
            int64_t until_ns, bool with_reorders) {
  // The profiler's limit can fall inside a run, which is then left out whole.
  int64_t whole_until_ns = 0;
  for (uint32_t i = 0; i < profile.events.size(); ++i) {
    if (profile.events.kind[i] == EventKind::Step)
      whole_until_ns = std::max(whole_until_ns, profile.events.end_ns(i));
  }
  std::vector<uint32_t> threads, labels(profile.labels.size(), kNone);
  // A forked child's profile starts with its parent's events.
  for (const Thread& thread : profile.threads) {
    const bool is_own = profile.processes[thread.process].pid == origin.pid;
    threads.push_back(is_own ? thread_numbered(trace, origin.process, thread.tid) : kNone);
  }
  for (uint32_t i = 0; i < profile.events.size(); ++i) {
    Event event = profile.events[i];
    const bool is_reorder = event.kind == EventKind::Execution;
    if (event.kind == EventKind::Step || event.start_ns > whole_until_ns ||
        (is_reorder && !with_reorders))
      continue;
    event.start_ns += origin.start_ns;
    event.thread = threads[event.thread];
    if (event.thread == kNone || event.start_ns < from_ns || event.start_ns > until_ns) continue;
    if (!is_reorder && labels[event.subject] == kNone) {
      Label label = profile.label(i);
      label.framework = Framework::OnnxRuntime;
      labels[event.subject] = trace.intern_label(label);
    }
    event.subject =
        is_reorder ? trace.intern_descriptor(profile.descriptor(i).text) : labels[event.subject];
    trace.events.push_back(event);
  }
  // Beside another framework, a session of one thread would only hide that one's count.
  if (!(profile.facts.threads == 1) || trace.facts.framework.all().size() < 2)
    trace.facts.threads.add(profile.facts.threads);
}

bool is_onnxruntime(const Trace& trace, uint32_t event, EventKind kind) {
  return trace.events.kind[event] == kind && trace.label(event).framework == Framework::OnnxRuntime;
}

void stand_in_for_missing_nodes(Trace& trace, bool has_unfinished_profile) {
  Events& events = trace.events;
  events.sort();
  std::vector<uint32_t> bare_runs, open_run(trace.threads.size(), kNone);
  uint64_t runs = 0;
  for (uint32_t event = 0; event < events.size(); ++event) {
    uint32_t& open = open_run[events.thread[event]];
    if (is_onnxruntime(trace, event, EventKind::Call)) {
      ++runs;
      if (open != kNone) bare_runs.push_back(open);
      open = event;
    } else if (open != kNone && is_onnxruntime(trace, event, EventKind::Op) &&
               events.start_ns[event] < events.end_ns(open)) {
      open = kNone;
    }
  }
  std::ranges::copy_if(open_run, std::back_inserter(bare_runs),
                       [](uint32_t run) { return run != kNone; });
  if (bare_runs.empty()) return;
  const Label whole{.name = "(whole graph)", .framework = Framework::OnnxRuntime};
  // A nanosecond later, so that it lies inside its call.
  for (const uint32_t run : bare_runs)
    events.push_back({EventKind::Op, CacheState::Unknown, trace.intern_label(whole),
                      events.thread[run], 0, events.start_ns[run] + 1,
                      std::max(events.duration_ms[run] - to_ms(1), 0.0)});
  // Its reorders are in there too.
  trace.has_reorders = trace.has_compute;
  trace.warnings.push_back(fmt::format(
      "the nodes of {} of ONNX Runtime's {} are missing, so each of those is one op, {}. {}",
      with_thousands(std::ssize(bare_runs)), counted(runs, "run"), whole.name,
      has_unfinished_profile
          ? "It hands them over only when its session or the program ends, and this one was killed "
            "or is still running"
          : "Its profiler stops at a million events, or when the program ends its own profile"));
}

}  // namespace

bool add_profiled_nodes(Trace& trace, const fs::path& folder,
                        const spool::ProcessesByStart& processes, int64_t from_ns,
                        int64_t until_ns) {
  constexpr uint32_t kEventsThatWeigh = 20'000;
  if (std::ranges::count(trace.labels, Framework::OnnxRuntime, &Label::framework) == 0 &&
      trace.facts.main_framework().framework != Framework::OnnxRuntime)
    return false;
  // With no primitive anywhere, the reorders that count are the nodes.
  const bool is_alone = trace.descriptors.empty() && trace.untimed.calls == 0;
  const uint32_t events_before = trace.events.size();
  uint64_t profiled = 0;
  bool has_unfinished = false;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().stem();
    has_unfinished |= name.starts_with(spool::kOpenProfileName);
    if (entry.path().extension() != spool::kNodesExtension ||
        !fs::is_regular_file(entry.symlink_status()))
      continue;
    ProfileOrigin origin{parse_integer(name.substr(0, name.find('-'))).value_or(0),
                         parse_integer(name.substr(name.find('-') + 1)).value_or(0)};
    const auto images = processes.find(origin.pid);
    if (images == processes.end()) continue;
    const auto later = images->second.upper_bound(origin.start_ns);
    origin.process = (later == images->second.begin() ? later : std::prev(later))->second;
    try {
      Input input(entry.path());
      const Trace profile = read_onnxruntime_profile(input);
      profiled += profile.events.size();
      splice(trace, profile, origin, from_ns, until_ns, is_alone);
    } catch (const Error& error) {
      trace.warnings.emplace_back(error.what());
    }
  }
  const bool has_run =
      trace.events.size() > events_before ||
      std::ranges::count(trace.labels, Framework::OnnxRuntime, &Label::framework) > 0;
  if (is_alone && has_run) trace.has_compute = trace.has_creations = false;
  stand_in_for_missing_nodes(trace, has_unfinished);
  return profiled > kEventsThatWeigh;
}

}  // namespace opscope
