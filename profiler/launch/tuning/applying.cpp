#include "profiler/launch/tuning/applying.hpp"

#include <filesystem>

#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/remedies/automatic.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {

bool is_runner_command(const std::vector<std::string>& command) {
  return command.size() > 2 && std::filesystem::path(command[0]).filename() == "opscope" &&
         command[1] == "run";
}

void set_runner_option(std::vector<std::string>& command, std::string_view option,
                       const std::string& value) {
  const std::string name = fmt::format("--{}", option);
  const bool is_output = option == "output";  // the one option with a short form
  for (auto word = command.begin() + 2; word != command.end();) {
    if (*word == name || (is_output && *word == "-o")) {
      word = command.erase(word, word + 1 == command.end() ? word + 1 : word + 2);
    } else if (word->starts_with(name + "=") || (is_output && word->starts_with("-o"))) {
      word = command.erase(word);
    } else {
      ++word;
    }
  }
  if (!value.empty()) command.insert(command.begin() + 2, {name, value});
}

Program with_remedies(const std::vector<std::string>& command,
                      const std::vector<remedies::Choice>& choices) {
  Program program{command};
  std::vector<std::string> words;
  for (const auto& [id, amount] : choices) {
    words.push_back(amount != 0 ? fmt::format("{}={}", id, amount) : id);
    const remedies::Automatic& remedy = *remedies::find_automatic(id);
    if (remedy.activation == nullptr) continue;
    const remedies::Activation activation = remedy.activation(amount);
    for (const auto& [name, value] : activation.variables) program.variables[name] = value;
    if (!activation.library.empty())
      program.extend_path("LD_PRELOAD", "", remedies::installed_library(activation.library));
    if (!activation.runner_option.empty() && is_runner_command(command))
      set_runner_option(program.command, activation.runner_option, activation.runner_value);
  }
  program.variables["OPSCOPE_REMEDIES"] = join(words, ",");
  return program;
}

TunedProgram tuned_program(const std::vector<std::string>& command, const RemedyFile& file) {
  TunedProgram tuned{with_remedies(command, file.remedies)};
  const std::string startup = installed_file("share/opscope/python/startup");
  if (contains(startup, ":"))
    throw Error("PYTHONPATH cannot hold {}; install opscope in a path without a colon", startup);
  tuned.program.extend_path("PYTHONPATH", startup);
  // Only the program's own Python can tell which version it has.
  for (const auto& [module, version] : file.versions)
    tuned.program.variables["OPSCOPE_TUNED_" + module] = printable(version);

  Facts here;
  describe_machine(here);
  if (!file.cpu.empty() && file.cpu != here.cpu.text()) {
    tuned.warnings.push_back(fmt::format(
        "these remedies were tuned on {}, and this is {}; tune again to check their speed",
        file.cpu, here.cpu.text()));
  }
  for (const auto& [id, amount] : file.remedies) {
    const remedies::Automatic& remedy = *remedies::find_automatic(id);
    const std::string_view library =
        remedy.activation != nullptr ? remedy.activation(amount).library : "";
    if (!library.empty() && remedies::installed_library(library).empty())
      tuned.warnings.push_back(
          fmt::format("{} is left out, since {} is not installed", id, library));
    if (remedy.scope == remedies::Automatic::Scope::Runner && !is_runner_command(command))
      tuned.warnings.push_back(
          fmt::format("{} is left out, since the command is not `opscope run`", id));
  }
  return tuned;
}

}  // namespace opscope::launch
