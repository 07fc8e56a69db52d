// An ordinary oneDNN program that marks its ops with the public header. `opscope` starts it.

#include <omp.h>

#include <cstdio>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/engine/library.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {
namespace {

void serve(const Request& request) {
  if (request.threads) omp_set_num_threads(static_cast<int>(*request.threads));
  if (request.command == "run") return run(request);
  if (request.command == "about") return run_tiny_primitive();
  const std::map<std::string, Result (*)(const Request&)> commands{
      {"train", train}, {"verify", verify}, {"plan", plan}, {"whatif", whatif}};
  if (!commands.contains(request.command))
    throw Error("this runner does not know '{}'", request.command);
  const std::string json = to_json(commands.at(request.command)(request));
  if (dprintf(request.result_descriptor, "%s", json.c_str()) < 0)
    throw Error("cannot hand over the result");
}

}  // namespace
}  // namespace opscope::runner

int main(int argc, char** argv) {
  return opscope::run_reporting_errors([&] {
    opscope::runner::serve(opscope::runner::parse_request({argv + 1, argv + argc}));
    return 0;
  });
}
