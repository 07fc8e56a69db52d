#include <unistd.h>

#include <cstring>

#include "profiler/cli/command.hpp"
#include "profiler/launch/installation.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

std::string find_viewer(const Arguments& arguments) {
  if (const auto viewer = launch::optional_program("opscope-gui")) return *viewer;
  std::vector<std::string> files;
  for (const std::string& file : arguments.operands()) files.push_back(shell_path(file));
  if (files.empty()) files.emplace_back("FILE");
  if (arguments.has("vs")) files.emplace_back("--vs");
  for (const std::string& file : arguments.all("vs")) files.push_back(shell_path(file));
  throw Error(
      "this needs opscope-gui on PATH: install the opscope-viewer .deb, or write a page for a "
      "browser: {} export {} --to html -o page.html",
      launch::own_command(), join(files, " "));
}

int do_view(const Arguments& arguments) {
  std::vector<std::string> words{find_viewer(arguments)};
  for (const char* name : {"page", "screenshot", "theme", "size"}) {
    if (arguments.has(name)) words.push_back(fmt::format("--{}={}", name, arguments.text(name)));
  }
  const auto add_files = [&](const std::vector<std::string>& files) {
    for (const std::string& file : files)
      words.push_back(file.starts_with('-') && file != "-" ? "./" + file : file);
  };
  add_files(arguments.operands());
  if (arguments.has("vs")) words.emplace_back("--vs");
  add_files(arguments.all("vs"));
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(argv[0], argv.data());
  throw Error("cannot start {}: {}", words[0], std::strerror(errno));
}

}  // namespace

Command view_command() {
  return {"view",
          "[FILE [FILE]] [OPTIONS]",
          "Open one input, or before and after, in the desktop viewer",
          "  opscope view run.opscope\n"
          "  opscope view before.opscope after.opscope --page compare --screenshot compare.png\n",
          {{"vs", "AFTER...", "the runs after a change, where there are several a side",
            Option::Arity::List},
           {"page", "NAME",
            "summary, ops, layouts, cache, timeline, compare, results, flame or resources"},
           {"screenshot", "OUT.png", "draw the page to a file and exit; needs no display"},
           {"theme", "NAME", "light or dark"},
           {"size", "WxH", "the window's size (default: 1280x800)"}},
          do_view};
}

}  // namespace opscope::cli
