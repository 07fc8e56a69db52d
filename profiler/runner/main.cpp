// An ordinary oneDNN program that marks its ops with the public header. `opscope` starts it with a
// message.

#include <omp.h>

#include <fstream>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/measuring/measuring.hpp"
#include "traces/support/input.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {
namespace {

messages::Reply serve(const messages::Request& message) {
  const Request request = parse_request(message);
  if (request.threads) omp_set_num_threads(static_cast<int>(*request.threads));
  switch (message.task) {
    case messages::Task::Run: run(request); return {};
    case messages::Task::Train: return {.train = train(request)};
    case messages::Task::Verify: return {.verify = verify(request)};
    case messages::Task::Plan: return {.plan = plan(request)};
    case messages::Task::Replay: return {.replay = replay(message.script)};
    case messages::Task::DescribeLibrary: return {.library = describe_library()};
  }
  throw Error("this runner does not know the task; use one of the same version as opscope");
}

void answer_message(const std::string& request_path, const std::string& reply_path) {
  const messages::Reply reply = serve(messages::decode_request(Input(request_path).read_all()));
  if (!(std::ofstream(reply_path) << messages::encode(reply) << std::flush))
    throw Error("cannot hand over the result");
}

}  // namespace
}  // namespace opscope::runner

int main(int argc, char** argv) {
  return opscope::run_reporting_errors([&] {
    if (argc != 4 || argv[1] != opscope::messages::kMessagesFlag)
      throw opscope::Error("this program is a part of opscope; use `opscope run MODEL`");
    opscope::runner::answer_message(argv[2], argv[3]);
    return 0;
  });
}
