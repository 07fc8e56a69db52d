#include "profiler/present/layouts.hpp"
#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/trace_options.hpp"

namespace opscope::cli {
namespace {

int do_layouts(const Arguments& arguments) {
  constexpr int64_t kRowsForPeople = 15;
  const ResultPrinter printer(arguments);
  const LayoutOptions options{static_cast<size_t>(arguments.integer("top", 0).value_or(
                                  printer.is_for_people() ? kRowsForPeople : 0)),
                              read_selection(arguments)};
  const Profile profile = load_profile(arguments);
  const Conversions conversions(profile.trace, profile.nesting, profile.steps);
  const LayoutReport report = layout_report(profile, conversions, options);
  printer.show(arguments.has("flow")
                   ? present::flow_result(profile, report,
                                          layout_flow(profile, conversions, options.selection))
                   : present::layouts_result(profile, report));
  return kExitDone;
}

}  // namespace

Command layouts_command() {
  return {
      "layouts",
      "FILE... [OPTIONS]",
      "Explain every layout conversion: its cause and its cost",
      "  opscope layouts run.opscope\n"
      "  opscope layouts run.opscope --flow\n",
      Options{
          {"flow", "", "show one step as a chain of ops, with the layout on each link"},
          {"top", "N",
           "list N rows, and sum the rest in one; 0 for all (default: 15 in text and Markdown)"}} +
          selection_options() + step_options() + format_options(),
      do_layouts};
}

}  // namespace opscope::cli
