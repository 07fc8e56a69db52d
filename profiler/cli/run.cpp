#include <fmt/core.h>

#include <cstring>

#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/report.hpp"
#include "profiler/cli/runner.hpp"
#include "profiler/cli/trace_options.hpp"

namespace opscope::cli {
namespace {

Options passed_run_options() {
  return switch_options() +
         Options{{"steps", "N", "steps to run (default: 20)"},
                 {"warmup", "N", "run N more steps first, and take exactly those as warm-up"}} +
         feed_options() +
         Options{{"save-outputs", "DIR", "write the last step's outputs as output_0.npy and so on"},
                 {"train", "", "each step is a forward pass, a backward pass and an update"},
                 {"target", "FILE", "labels or values for the loss (default: random ones)"}} +
         optimizer_options() + machine_options();
}

int do_run(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  const ReportOptions report_options = read_table_options(arguments);
  report(Profile(Trace()), report_options);  // a bad --sort should not cost a run
  launch::RunnerJob job = runner_job("run", messages::Task::Run, arguments, passed_run_options());
  job.records = true;
  launch::Recording recording = launch::ask_runner(job).recording;
  if (const int error = recording.ending.start_errno; error != 0)
    tell(fmt::format("cannot run {}: {}", job.runner, std::strerror(error)));
  warn(recording.problems);
  if (recording.ending.exit_code != 0 && recording.ending.signal == 0) return kExitUnusable;
  show_report(printer, Profile(std::move(recording.trace)), report_options);
  if (recording.path.empty()) return kExitUnusable;
  tell("wrote " + recording.path);
  return launch::pass_on(recording.ending);
}

}  // namespace

Command run_command() {
  return {"run",
          "MODEL [OPTIONS]",
          "Profile an ONNX file, or mnist, resnet50, mobilenet_v1, mobilenet_v2 or generator",
          "  opscope run resnet50 --preset eager\n"
          "  opscope run model.onnx --batch 8 --by layer --top 10\n"
          "  opscope run mobilenet_v2 --train --by direction\n"
          "  opscope run generator --reference-ops LeakyRelu -o before.opscope\n",
          Options{{"output,o", "FILE", "the trace to write (default: NAME-TIMESTAMP.opscope)"},
                  dispatch_option()} +
              passed_run_options() + table_options() + format_options(),
          do_run};
}

}  // namespace opscope::cli
