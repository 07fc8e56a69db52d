#include "profiler/cli/console.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/text.hpp"

namespace opscope::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

TextStyle terminal_style() {
  constexpr int64_t kNarrowest = 40;
  TextStyle style;
  winsize size{};
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  if (is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
    style.width = size.ws_col;
  if (const auto columns = parse_integer(variable("COLUMNS")); columns && *columns >= kNarrowest) {
    style.width = static_cast<size_t>(*columns);
  }
  style.colour = is_terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return style;
}

}  // namespace

void print(std::string_view text) {
  OutputFile output("-");
  output.write(text);
  output.commit();
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) tell("warning: " + warning);
}

void tell_of_waiting(std::chrono::seconds so_far, const std::vector<std::string>& processes) {
  constexpr ptrdiff_t kMostNamed = 4;
  tell(fmt::format(
      "still waiting, after {} s, for the command to end by itself. It is running as process {}",
      so_far.count(),
      join({processes.begin(), processes.begin() + std::min(std::ssize(processes), kMostNamed)},
           ", ")));
}

Options csv_options() {
  return {
      {"delimiter", "CHAR", "CSV separator, or 'tab' (default ',', or ';' with --decimal-comma)"},
      {"decimal-comma", "", "write 1,5 for 1.5 in CSV"},
      {"bom", "", "start CSV with a byte order mark, so that Excel reads it as UTF-8"}};
}

CsvStyle csv_style(const Arguments& arguments) {
  const bool decimal_comma = arguments.has("decimal-comma");
  std::string delimiter = arguments.text("delimiter", decimal_comma ? ";" : ",");
  if (delimiter == "tab" || delimiter == "\\t") delimiter = "\t";
  if (delimiter.size() != 1 || !contains(",;\t|: ", delimiter)) {
    throw Error("--delimiter takes one of , ; | : a blank or 'tab', not '{}'", delimiter);
  }
  return {delimiter[0], decimal_comma, arguments.has("bom")};
}

Options format_options() {
  return Options{{"format", "FORMAT", "text (default), csv, json or markdown"}} + csv_options();
}

ResultPrinter::ResultPrinter(const Arguments& arguments)
    : format_(static_cast<Format>(arguments.choice("format", {"text", "csv", "json", "markdown"}))),
      csv_(csv_style(arguments)) {
  for (const Option& option : csv_options()) {
    if (format_ != Format::Csv && arguments.has(option.name))
      throw Error("--{} needs --format csv", option.name);
  }
}

void ResultPrinter::show(const Result& result) const {
  switch (format_) {
    case Format::Text: print(to_text(result, terminal_style())); break;
    case Format::Csv: print(to_csv(result.table, csv_)); break;
    case Format::Json: print(to_json(result)); break;
    case Format::Markdown: print(to_markdown(result)); break;
  }
  warn(result.warnings);
}

}  // namespace opscope::cli
