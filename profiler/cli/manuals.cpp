#include "profiler/cli/manuals.hpp"

#include <fmt/core.h>

#include <utility>
#include "profiler/analysis/common/group_keys.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

std::string as_roff(std::string_view text) {
  std::string roff = "\\&";
  for (const char c : text) {
    roff += c == '-'    ? "\\-"
            : c == '\\' ? "\\e"
            : c == '\'' ? "\\(aq"
            : c == '`'  ? "\\(ga"
                        : std::string(1, c);
  }
  return roff;
}

/// "--output" and "-o".
std::vector<std::string> spellings(const Option& option) {
  const auto names = split(option.name, ',');
  std::vector<std::string> all{"--" + std::string(names[0])};
  if (names.size() > 1) all.push_back("-" + std::string(names[1]));
  return all;
}

}  // namespace

std::string overview_help(const std::vector<Command>& commands) {
  std::string help =
      "opscope profiles programs that run on oneDNN, op by op.\n\n"
      "Usage: opscope COMMAND [OPTIONS]\n";
  std::string_view task;
  for (const Command& command : commands) {
    if (std::exchange(task, command.task) != command.task) help += fmt::format("\n{}:\n", task);
    help += fmt::format("  {:<9}{}\n", command.name, command.summary);
  }
  return help +
         "\nExample:\n"
         "  opscope record -o run.opscope -- python infer.py\n"
         "  opscope report run.opscope\n\n"
         "`opscope COMMAND --help` lists a command's options.\n";
}

std::string command_help(const Command& command) {
  return fmt::format("Usage: opscope {} {}\n{}.\n\n{}\nExamples:\n{}", command.name, command.usage,
                     command.summary, options_help(command.options), command.examples);
}

std::string man_page(const std::vector<Command>& commands) {
  std::string page = R"(.TH OPSCOPE 1 "" "opscope )" OPSCOPE_VERSION R"("
.SH NAME
opscope \- profile programs that run on oneDNN, op by op
.SH SYNOPSIS
.B opscope
.I COMMAND
.RI [ OPTIONS ]
.SH DESCRIPTION
A FILE is a trace, a oneDNN verbose log or another profiler's output, told by content; \- is standard input.
A MODEL is an ONNX file or the name of a built-in model.
Results go to standard output, and progress and warnings to standard error.
.SH COMMANDS
)";
  for (const Command& command : commands) {
    page += fmt::format(".SS {}\n{}.\n", as_roff(command.name + " " + command.usage),
                        as_roff(command.summary));
    for (const Option& option : command.options)
      page +=
          fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", as_roff(join(spellings(option), ", ")),
                      as_roff(option.value), as_roff(option.help));
    page += ".PP\n.nf\n";
    for (const std::string_view line : split(trim(command.examples), '\n'))
      page += as_roff(trim(line)) + '\n';
    page += ".fi\n";
  }
  return page + R"(.SH EXIT STATUS
0 when done, 1 when a gate or a verification failed, and 2 for bad usage or unusable input.
.B record
returns the program's own status.
.SH FILES
.TP
.I $XDG_CACHE_HOME/opscope
The measurements behind plans.
.SH SEE ALSO
The manual in share/doc/opscope.
)";
}

std::string bash_completion(const std::vector<Command>& commands) {
  std::vector<std::string> names, keys;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> options;
    for (const Option& option : command.options) options.push_back(join(spellings(option), " "));
    cases += fmt::format("    {}) words='{}' ;;\n", command.name, join(options, " "));
  }
  for (const GroupKeyInfo& key : group_keys()) keys.emplace_back(key.name);
  return fmt::format(R"(_opscope() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  [[ $word == -* && " ${{COMP_WORDS[*]:0:COMP_CWORD}} " != *" -- "* ]] && case ${{COMP_WORDS[1]}} in
{}  esac
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
    --by) words='{}' ;;
    --format) words='text csv json markdown' ;;
  esac
  ((COMP_CWORD == 1)) && words='{} --help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _opscope opscope
)",
                     cases, join(keys, " "), join(names, " "));
}

}  // namespace opscope::cli
