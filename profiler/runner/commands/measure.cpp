#include "profiler/runner/commands/commands.hpp"

#include "profiler/runner/measuring/measuring.hpp"
#include "traces/support/input.hpp"

namespace opscope::runner {

Result plan(const Request& request) {
  const Graph graph = load_model(request);
  const auto cycle = make_feeds(graph, request.feeds);
  if (cycle.size() > 1) throw Error("--shape: a plan is for one shape of each input");
  Result result = start_result(request);
  describe_plan(graph, cycle.front(), request.settings, result);
  return result;
}

Result whatif(const Request& request) {
  return {.table = replay(Input(request.script_file).read_all()), .measured_by = request.command};
}

}  // namespace opscope::runner
