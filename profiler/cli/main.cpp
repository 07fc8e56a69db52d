

#include <algorithm>
#include <csignal>

#include "profiler/cli/console.hpp"
#include "profiler/cli/manuals.hpp"
#include "traces/support/error.hpp"
#include "traces/support/memory.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

int run_within_memory(const Command& command, const Arguments& arguments) {
  try {
    return command.run(arguments);
  } catch (const std::bad_alloc&) {
    throw Error(
        "{}: out of memory; raise `ulimit -v` or the container's limit, or use a smaller input, "
        "such as the first lines of a log or a recording of fewer steps",
        join(arguments.operands(), ", "));
  }
}

/// A write past `ulimit -f` then fails, and is reported. Unlike ignoring, a handler is not passed
/// on to the programs that we start.
void survive_file_size_limit() {
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

std::vector<Command> all_commands() {
  const std::pair<std::string_view, std::vector<Command>> by_task[]{
      {"Record a program", {record_command(), snapshot_command()}},
      {"See where the time goes",
       {report_command(), layouts_command(), cache_command(), view_command(), export_command()}},
      {"Make it faster", {advise_command(), whatif_command(), tune_command(), apply_command()}},
      {"Check that a change helped", {diff_command(), ab_command()}},
      {"Run a model without a framework",
       {run_command(), plan_command(), train_command(), verify_command()}}};
  std::vector<Command> commands;
  for (const auto& [task, listed] : by_task) {
    for (const Command& command : listed) {
      commands.emplace_back(command).task = task;
      commands.back().options.push_back({"help,h", "", "show this help"});
    }
  }
  return commands;
}

int run(std::vector<std::string> words) {
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    std::fputs(overview_help(commands).c_str(), stderr);
    return kExitUnusable;
  }
  if (words[0] == "help" && words.size() > 1) words = {words[1], "--help"};
  const std::map<std::string, std::string (*)(const std::vector<Command>&)> texts{
      {"--help", overview_help},
      {"-h", overview_help},
      {"help", overview_help},
      {"--man-page", man_page},
      {"--bash-completion", bash_completion}};
  if (texts.contains(words[0]) || words[0] == "--version") {
    print(words[0] == "--version" ? "opscope " OPSCOPE_VERSION "\n" : texts.at(words[0])(commands));
    return kExitDone;
  }
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end()) throw Error("'{}' is not a command; see opscope --help", words[0]);
  const Arguments arguments(command->options, {words.begin() + 1, words.end()},
                            command->takes_command_line);
  if (!arguments.has("help")) return run_within_memory(*command, arguments);
  print(command_help(*command));
  return kExitDone;
}

}  // namespace
}  // namespace opscope::cli

int main(int argc, char** argv) {
  opscope::cli::survive_file_size_limit();
  opscope::reuse_freed_memory();
  return opscope::run_reporting_errors([&] { return opscope::cli::run({argv + 1, argv + argc}); });
}
