#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"

namespace opscope::cli {
namespace {

Options passed_plan_options() {
  Options switches = switch_options();
  std::erase_if(switches, [](const Option& option) {
    return option.name == "layout" || option.name == "backend";
  });
  return switches + Options{{"remeasure", "", "measure again, whatever the cache holds"}} +
         feed_options() + machine_options();
}

int do_plan(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  launch::RecordOptions options = runner_launch("plan", arguments, passed_plan_options());
  options.program.command.emplace_back("layout=auto");
  options.program.variables["ONEDNN_VERBOSE"] = "0";
  const Answer answer = ask_runner(options);
  if (answer.result) printer.show(*answer.result);
  return answer.exit_status;
}

}  // namespace

Command plan_command() {
  return {"plan",
          "MODEL [OPTIONS]",
          "Time each layer in each layout, and pick the fastest assignment",
          "  opscope plan resnet50 --fuse on\n"
          "  opscope plan model.onnx --batch 8 && opscope run model.onnx --batch 8 --layout auto\n",
          passed_plan_options() + format_options(),
          do_plan};
}

}  // namespace opscope::cli
