#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"
#include "profiler/present/runner_reports.hpp"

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
  launch::RunnerJob job =
      runner_job("plan", messages::Task::Plan, arguments, passed_plan_options());
  job.options.program.variables["ONEDNN_VERBOSE"] = "0";
  job.request.options.emplace_back("layout", "auto");
  const Answer answer = run_job(job);
  if (answer.reply.plan) printer.show(present::plan_result(*answer.reply.plan, answer.machine));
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
