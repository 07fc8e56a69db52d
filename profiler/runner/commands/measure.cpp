#include "profiler/runner/commands/commands.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "profiler/runner/engine/library.hpp"
#include "profiler/runner/measuring/measuring.hpp"
#include "traces/importers/load.hpp"

namespace opscope::runner {

messages::PlanReport plan(const Request& request) {
  const Graph graph = load_model(request);
  const auto cycle = make_feeds(graph, request.feeds);
  if (cycle.size() > 1) throw Error("--shape: a plan is for one shape of each input");
  messages::PlanReport report = report_plan(graph, cycle.front(), request.settings);
  report.run = describe_run(request);
  return report;
}

messages::LibraryInfo describe_library() {
  // oneDNN has no call for the name that its log gives the instruction set, so we read our own log.
  const int log = memfd_create("log", 0);
  if (log < 0 || dup2(log, STDOUT_FILENO) < 0)
    throw Error("cannot make a file in memory: {}", std::strerror(errno));
  run_tiny_primitive();
  std::fflush(stdout);
  const Facts facts = load_trace(fmt::format("/proc/self/fd/{}", log)).facts;
  return {facts.onednn_version.text(), facts.isa.text(), facts.threads.text()};
}

}  // namespace opscope::runner
