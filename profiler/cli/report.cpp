#include "profiler/cli/report.hpp"

#include "profiler/cli/command.hpp"
#include "profiler/cli/trace_options.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/report.hpp"

namespace opscope::cli {
namespace {

int do_report(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  ReportOptions options = read_table_options(arguments);
  options.selection = read_selection(arguments);
  show_report(printer, load_profile(arguments), options);
  return kExitDone;
}

}  // namespace

void show_report(const ResultPrinter& printer, const Profile& profile,
                 const ReportOptions& options) {
  Result result = present::report_result(profile, report(profile, options));
  if (printer.is_for_people()) present::add_top_finding(profile, quick_advice(profile), result);
  printer.show(result);
}

Command report_command() {
  return {"report",
          "FILE... [OPTIONS]",
          "Show calls, totals and ratios from traces or verbose logs",
          "  opscope report run.opscope --steps steady --top 10\n"
          "  opscope report run.opscope --by layer,primitive --format csv > layers.csv\n"
          "  ONEDNN_VERBOSE=2 ./app | opscope report - --by shape\n",
          table_options() + selection_options() + step_options() + format_options(),
          do_report};
}

}  // namespace opscope::cli
