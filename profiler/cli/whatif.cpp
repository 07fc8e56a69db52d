#include <fmt/core.h>

#include "profiler/analysis/prediction/benchdnn.hpp"
#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/replaying.hpp"
#include "profiler/cli/trace_options.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

/// A shell script, since a table would cut the commands.
std::string as_script(const Table& table) {
  std::string script;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const auto text = [&](const char* key) {
      const auto* value = std::get_if<std::string>(&table.at(row, key));
      return value != nullptr ? printable(*value) : "";
    };
    const auto per_step = as_number(table.at(row, "ms_per_step"));
    script +=
        fmt::format("# {} on {}: {} {}{}\n{}\n", text("primitive"), text("impl"),
                    format_duration(per_step.value_or(*as_number(table.at(row, "total_ms")))),
                    per_step ? "a step" : "in all",
                    text("left_out").empty() ? "" : "; the command leaves out " + text("left_out"),
                    text("command").empty() ? "# opscope has no command for it" : text("command"));
  }
  return script;
}

int do_whatif(const Arguments& arguments) {
  constexpr int64_t kUsualCommands = 10;
  const ResultPrinter printer(arguments);
  if (arguments.has("top") && !arguments.has("benchdnn")) throw Error("--top needs --benchdnn");
  const auto most = static_cast<size_t>(arguments.integer("top", 1).value_or(kUsualCommands));
  const Profile profile = load_profile(arguments);
  if (!arguments.has("benchdnn")) {
    const auto [question, answer] = replay(profile, arguments);
    printer.show(question.scenarios(answer));
    return kExitDone;
  }
  const Result result = benchdnn_commands(profile, most);
  if (arguments.text("format", "text") != "text") {
    printer.show(result);
    return kExitDone;
  }
  print(as_script(result.table));
  warn(result.warnings);
  return kExitDone;
}

}  // namespace

Command whatif_command() {
  return {
      "whatif",
      "FILE... [OPTIONS]",
      "Replay a step's primitives here, in other layouts, types and thread counts",
      "  opscope whatif run.opscope\n"
      "  opscope whatif verbose.log --benchdnn --top 3\n",
      replay_options() +
          Options{{"benchdnn", "", "print a benchdnn command for each costly primitive instead"},
                  {"top", "N", "so many of those (default: 10)"}} +
          step_options() + format_options(),
      do_whatif};
}

}  // namespace opscope::cli
