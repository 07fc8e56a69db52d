#include <cstring>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/launch/tuning/applying.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int do_apply(const Arguments& arguments) {
  const auto& words = arguments.operands("FILE", 1);
  const auto command = words.begin() + (words.size() > 1 && words[1] == "--" ? 2 : 1);
  if (command == words.end()) throw Error("COMMAND is missing: opscope apply FILE -- COMMAND...");
  const auto [program, warnings] =
      launch::tuned_program({command, words.end()}, launch::read_remedy_file(words[0]));
  warn(warnings);
  const int error = launch::replace_self_with(program);
  tell(fmt::format("cannot run {}: {}", *command, std::strerror(error)));
  return launch::status_of_failed_start(error);
}

}  // namespace

Command apply_command() {
  return {"apply",
          "FILE -- COMMAND...",
          "Run a program with the remedies that tune kept",
          "  opscope apply tuned.json -- python infer.py\n",
          {},
          do_apply,
          true};
}

}  // namespace opscope::cli
