#include <cstring>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/tuning/trials/applying.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int do_apply(const Arguments& arguments) {
  const auto& words = arguments.operands("FILE", 1);
  auto command = words.begin() + 1;
  tuning::ApplyOptions options{.is_verbose = arguments.has("verbose")};
  // What follows the first operand is taken for the command, but users put options there too.
  if (command != words.end() && *command == "--verbose") options.is_verbose = true, ++command;
  if (command != words.end() && *command == "--") ++command;
  if (arguments.has("for-python")) {
    print(tuning::describe_for_python(tuning::read_remedy_file(words[0]), options.is_verbose));
    return kExitDone;
  }
  if (command == words.end()) throw Error("COMMAND is missing: opscope apply FILE -- COMMAND...");
  tuning::RemedyFile file = tuning::read_remedy_file(words[0]);
  warn(tuning::vet_remedies(file, {command, words.end()}, options));
  launch::Program program = tuning::with_remedies({command, words.end()}, file, options);
  tuning::add_startup_hook(program);
  const int error = launch::replace_self_with(program);
  tell(fmt::format("cannot run {}: {}", *command, std::strerror(error)));
  return launch::status_of_failed_start(error);
}

}  // namespace

Command apply_command() {
  return {"apply",
          "[OPTIONS] FILE -- COMMAND...",
          "Run a program with the remedies that tune kept",
          "  opscope apply tuned.json -- python infer.py\n"
          "  opscope apply --verbose tuned.json -- python infer.py\n",
          {{"verbose", "", "say at the end what acted, on how many calls, and what stepped aside"},
           {"for-python", "", "run nothing, and print what opscope.apply needs in Python"}},
          do_apply,
          true};
}

}  // namespace opscope::cli
