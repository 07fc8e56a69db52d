#include "profiler/present/export.hpp"

#include <filesystem>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/trace_options.hpp"
#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::cli {
namespace {

int do_export(const Arguments& arguments) {
  const auto& paths = arguments.operands("FILE", 1);
  if (!arguments.has("to")) throw Error("--to is missing: events-csv or chrome");
  const bool to_chrome = arguments.choice("to", {"events-csv", "chrome"}) == 1;
  const CsvStyle style = csv_style(arguments);
  const std::string destination = arguments.text("output", "-");
  for (const std::string& path : paths) {
    if (std::error_code ignored; std::filesystem::equivalent(path, destination, ignored)) {
      throw Error("{} is the input, and the export would replace it", destination);
    }
  }
  const Profile profile = load_profile(arguments);
  profile.trace.require_events("export");
  OutputFile output(destination);
  const TextSink sink = [&](std::string_view text) { output.write(text); };
  to_chrome ? export_chrome_trace(profile, sink) : export_events_csv(profile, style, sink);
  output.commit();
  warn(profile.trace.warnings);
  if (to_chrome && !profile.trace.has_clock) {
    warn({"the log has no timestamps, so its events are laid end to end"});
  }
  return kExitDone;
}

}  // namespace

Command export_command() {
  return {"export",
          "FILE... --to events-csv|chrome [-o OUT]",
          "Write every event, for a spreadsheet or for Perfetto",
          "  opscope export run.opscope --to chrome -o run.json\n"
          "  opscope export run.opscope --to events-csv --decimal-comma --bom -o events.csv\n",
          Options{{"to", "FORMAT", "events-csv or chrome"},
                  {"output,o", "OUT", "the file to write (default: standard output)"}} +
              step_options() + csv_options(),
          do_export};
}

}  // namespace opscope::cli
