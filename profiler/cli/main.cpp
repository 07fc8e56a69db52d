

#include <algorithm>

#include "profiler/cli/console.hpp"
#include "profiler/cli/manuals.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

int run(std::vector<std::string> words) {
  std::vector<Command> commands{
      record_command(),  tune_command(),    apply_command(),  run_command(),    report_command(),
      layouts_command(), cache_command(),   advise_command(), diff_command(),   ab_command(),
      plan_command(),    whatif_command(),  train_command(),  verify_command(), export_command(),
      view_command(),    snapshot_command()};
  for (Command& command : commands) command.options.push_back({"help,h", "", "show this help"});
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
  if (!arguments.has("help")) return command->run(arguments);
  print(command_help(*command));
  return kExitDone;
}

}  // namespace
}  // namespace opscope::cli

int main(int argc, char** argv) {
  return opscope::run_reporting_errors([&] { return opscope::cli::run({argv + 1, argv + argc}); });
}
