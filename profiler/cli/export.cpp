#include "profiler/present/export.hpp"

#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/comparing.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/present/html/html_page.hpp"
#include "profiler/tuning/result/tuning_file.hpp"
#include "profiler/tuning/result/tuning_folder.hpp"
#include "traces/support/compressed_output.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

void refuse_to_replace(const std::vector<std::string>& inputs, const std::string& destination) {
  for (const std::string& path : inputs) {
    if (std::error_code ignored; std::filesystem::equivalent(path, destination, ignored))
      throw Error("{} is the input, and the export would replace it", destination);
  }
}

RunFiles files_for_page(const Arguments& arguments) {
  const auto& paths = arguments.operands();
  if (arguments.has("vs")) return with_tuning({paths, arguments.all("vs")});
  if (paths.size() > 2)
    throw Error("--to html takes FILE, BEFORE AFTER, or BEFORE... --vs AFTER...");
  return with_tuning(paths.size() == 2 ? RunFiles{{paths[0]}, {paths[1]}} : RunFiles{{}, paths});
}

void export_page(const Arguments& arguments, const std::string& destination) {
  const RunFiles files = files_for_page(arguments);
  for (const auto& inputs : {files.before, files.after, {files.tuning}})
    refuse_to_replace(inputs, destination);
  CompressedOutput output(destination);
  std::deque<Profile> profiles;
  const StepOptions steps = read_step_options(arguments);
  present::PageSources sources{load_runs(files.before, steps, profiles),
                               load_runs(files.after, steps, profiles)};
  if (!files.tuning.empty()) sources.tuning = tuning::read_tuning(files.tuning);
  output.write(present::html_page(sources));
  output.commit();
  for (const Profile& profile : profiles) warn(profile.trace.warnings);
}

void export_events(const Arguments& arguments, const std::string& destination, bool to_chrome) {
  if (arguments.has("vs"))
    throw Error("--vs is for --to html; events are exported a run at a time");
  CsvStyle style = csv_style(arguments);
  style.guards_formulas = !arguments.has("raw");
  const std::string run =
      arguments.text("run", std::filesystem::path(arguments.operands().front()).stem());
  const Profile profile = load_profile(arguments);
  profile.trace.require_events("export");
  CompressedOutput output(destination);
  const TextSink sink = [&](std::string_view text) { output.write(text); };
  to_chrome ? export_chrome_trace(profile, sink) : export_events_csv(profile, run, style, sink);
  output.commit();
  warn(profile.trace.warnings);
  if (to_chrome && !profile.trace.has_clock)
    warn({"the log has no timestamps, so its events are laid end to end"});
}

int do_export(const Arguments& arguments) {
  enum class Format : uint8_t { EventsCsv, Chrome, Html };
  const std::string destination = arguments.text("output", "-");
  refuse_to_replace(arguments.operands("FILE", 1), destination);
  if (!arguments.has("to")) throw Error("--to is missing: html, events-csv or chrome");
  const auto format = static_cast<Format>(arguments.choice("to", {"events-csv", "chrome", "html"}));
  format == Format::Html ? export_page(arguments, destination)
                         : export_events(arguments, destination, format == Format::Chrome);
  return kExitDone;
}

}  // namespace

Command export_command() {
  return {
      "export",
      "FILE... --to html|events-csv|chrome [-o OUT]",
      "Write a page to share, or every event for a query engine, a spreadsheet or Perfetto",
      "  opscope export run.opscope --to html -o report.html\n"
      "  opscope export before.opscope after.opscope --to html -o change.html\n"
      "  opscope export run.opscope --to chrome -o run.json\n"
      "  opscope export rank3.opscope --to events-csv --raw --run job-17 -o rank3.csv.zst\n"
      "  opscope export run.opscope --to events-csv --decimal-comma --bom -o events.csv\n",
      Options{
          {"to", "FORMAT", "html, events-csv or chrome"},
          {"output,o", "OUT",
           "the file to write, compressed if it ends in .gz or .zst (default: standard output)"},
          {"vs", "AFTER...", "for a page: the runs after a change, where there are several a side",
           Option::Arity::List},
          {"run", "NAME", "the CSV's run column (default: the first file's name)"},
          {"raw", "",
           "put no apostrophe before text that a spreadsheet would take for a formula"}} +
          step_options() + csv_options(),
      do_export};
}

}  // namespace opscope::cli
