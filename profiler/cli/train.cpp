#include "profiler/analysis/common/selection.hpp"
#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"
#include "profiler/present/runner_reports.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

Options passed_train_options() {
  return data_options() + Options{{"batch", "N", "images a step (default: 64)"}} +
         optimizer_options() + switch_options() + machine_options();
}

int do_train(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  launch::RunnerJob job =
      runner_job("train", messages::Task::Train, arguments, passed_train_options());
  if (!arguments.has("data"))
    throw Error("train needs --data DIR; `opscope run --train` uses random data");
  if (arguments.has("trace-steps") && !job.records) throw Error("--trace-steps needs -o FILE");
  Selection traced;
  const std::string steps = arguments.text("trace-steps", "0:20");
  in_context("--trace-steps", [&] { traced.parse_steps(steps); });
  if (traced.steady_only) throw Error("--trace-steps takes A:B or all, not '{}'", steps);
  const auto [first, end] = traced.steps.value_or(Selection::StepRange());
  job.request.first_traced_step = static_cast<int64_t>(first);
  job.request.end_traced_step = static_cast<int64_t>(end);
  const Answer answer = run_job(job);
  if (answer.reply.train) printer.show(present::train_result(*answer.reply.train, answer.machine));
  return answer.exit_status;
}

}  // namespace

Command train_command() {
  return {"train",
          "MODEL --data DIR [OPTIONS]",
          "Train a model on images in MNIST's format, and report loss and accuracy",
          "  opscope train mnist --data /usr/share/datasets/fashion-mnist --epochs 5\n"
          "  opscope train resnet50 --data DIR --limit 2000 -o steps.opscope --trace-steps 10:20\n",
          passed_train_options() +
              Options{{"output,o", "FILE", "keep a trace of some steps"},
                      {"trace-steps", "A:B",
                       "those steps, from 0 and over all epochs (default: 0:20)"}} +
              format_options(),
          do_train};
}

}  // namespace opscope::cli
