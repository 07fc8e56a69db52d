#include "profiler/tuning/trials/applying.hpp"

#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "profiler/launch/installation.hpp"
#include "profiler/launch/machine.hpp"
#include "profiler/remedies/catalogue/catalogue.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::tuning {
namespace {

using remedies::Action;
using Moment = ApplyOptions::Moment;

constexpr const char* kStartupFolder = "share/opscope/python/startup";

remedies::Settings settings_of(const Choice& choice) {
  const Action& action = *remedies::find_action(choice.id);
  return action.settings != nullptr ? action.settings(choice.amount) : remedies::Settings();
}

nlohmann::json python_setup(const RemedyFile& file, const ApplyOptions& options) {
  using Json = nlohmann::json;
  Json setup{{"modules", Json::array()},
             {"settings", Json::array()},
             {"versions", file.versions},
             {"verbose", options.is_verbose},
             {"pid", getpid()}};
  for (const Choice& choice : file.remedies) {
    const Action& action = *remedies::find_action(choice.id);
    if (action.scope == Action::Scope::Process) setup["settings"].push_back(choice.id);
    auto lines = remedies::own_setting_lines(choice.id);
    // Its outputs were not checked on a framework that the tuning did not see.
    std::erase_if(lines, [&](const auto& entry) {
      return !file.versions.empty() && !file.versions.contains(std::string(entry.first));
    });
    // A setting's module is for a program that has started without it.
    if (action.frameworks.empty() && remedies::own_setting_lines(choice.id).empty() &&
        (options.moment == Moment::Start || action.switching == Action::Switching::Never))
      continue;
    setup["modules"].push_back(
        {{"id", choice.id},
         {"amount", choice.amount},
         {"exact", choice.exact_layers},
         {"after", action.frameworks},
         {"lines", lines},
         {"has_module", !action.frameworks.empty() || action.settings != nullptr},
         {"similarity", file.similarity ? Json(*file.similarity) : Json()},
         {"variables", settings_of(choice).variables},
         {"on", options.moment != Moment::Race}});
  }
  return setup;
}

std::string json_text(const nlohmann::json& json) {
  return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Empty if it can be applied.
std::optional<std::string> objection(const Choice& choice, const RemedyFile& file,
                                     const std::vector<std::string>& command, Moment moment) {
  const Action& action = *remedies::find_action(choice.id);
  const std::string_view library = settings_of(choice).library;
  if (action.remedy_class == remedies::RemedyClass::Assuming && !file.allowed.contains(choice.id))
    return fmt::format(
        R"(it assumes that {}. If that holds, add "allowed": true to its entry in the file, or tune with --allow {})",
        action.assumption, choice.id);
  if (!library.empty() && moment == Moment::Running)
    return "only `opscope apply` can load an allocator, before the program starts";
  if (!library.empty() && remedies::installed_library(library).empty())
    return fmt::format("{} is not installed", library);
  if (action.scope == Action::Scope::Runner && !is_runner_command(command))
    return "the command is not `opscope run`";
  return std::nullopt;
}

}  // namespace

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

launch::Program with_remedies(const std::vector<std::string>& command, const RemedyFile& file,
                              const ApplyOptions& options) {
  launch::Program program{command};
  std::vector<std::string> words;
  for (const Choice& choice : options.moment != Moment::Race ? file.remedies : Choices()) {
    words.push_back(choice.amount != 0 ? fmt::format("{}={}", choice.id, choice.amount)
                                       : choice.id);
    const remedies::Settings settings = settings_of(choice);
    for (const auto& [name, value] : settings.variables) program.variables[name] = value;
    if (!settings.library.empty())
      program.extend_path("LD_PRELOAD", "", remedies::installed_library(settings.library));
    if (!settings.runner_option.empty() && is_runner_command(command))
      set_runner_option(program.command, settings.runner_option, settings.runner_value);
  }
  program.variables["OPSCOPE_REMEDIES"] = join(words, ",");
  program.variables["OPSCOPE_REMEDY_SETUP"] = json_text(python_setup(file, options));
  // This program's Python is the first of its own, even if ours was started under remedies.
  program.variables["OPSCOPE_LEDGER"] = "";
  return program;
}

void add_startup_hook(launch::Program& program) {
  const std::filesystem::path startup = launch::installed_file(kStartupFolder);
  if (contains(startup.string(), ":"))
    throw Error("PYTHONPATH cannot hold {}; install opscope in a path without a colon",
                startup.string());
  program.extend_path("PYTHONPATH", startup, startup.parent_path());
}

std::vector<std::string> vet_remedies(RemedyFile& file, const std::vector<std::string>& command,
                                      const ApplyOptions& options) {
  if (file.remedies.empty()) return {"the file lists no remedy, so the program runs as it is"};
  std::vector<std::string> warnings;
  Facts here;
  launch::describe_machine(here);
  if (!file.cpu.empty() && file.cpu != here.cpu.text())
    warnings.push_back(fmt::format(
        "these remedies were tuned on {}, and this is {}; tune again to check their speed",
        file.cpu, here.cpu.text()));
  std::erase_if(file.remedies, [&](const Choice& choice) {
    const auto reason = objection(choice, file, command, options.moment);
    if (reason) warnings.push_back(fmt::format("{} is left out, since {}", choice.id, *reason));
    return reason.has_value();
  });
  return warnings;
}

std::string describe_for_python(RemedyFile file, bool is_verbose) {
  const ApplyOptions options{Moment::Running, is_verbose};
  const std::vector<std::string> warnings = vet_remedies(file, {}, options);
  // These are for the processes that the program starts.
  launch::Program program = with_remedies({}, file, {Moment::Start, is_verbose});
  program.variables.erase("OPSCOPE_LEDGER");
  add_startup_hook(program);
  std::map<std::string, std::string_view> readers;
  for (const Choice& choice : file.remedies) readers[choice.id] = settings_of(choice).read_by;
  return json_text({{"variables", program.variables},
                    {"setup", python_setup(file, options)},
                    {"warnings", warnings},
                    {"read_by", readers},
                    {"startup", launch::installed_file(kStartupFolder)}});
}

}  // namespace opscope::tuning
