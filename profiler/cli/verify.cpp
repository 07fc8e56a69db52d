#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"
#include "profiler/present/runner_reports.hpp"
#include "traces/support/error.hpp"

namespace opscope::cli {
namespace {

Options passed_verify_options() {
  return Options{{"train", "", "verify the gradients too"},
                 {"rtol", "X", "the largest error that passes (default: 1e-3)"}} +
         data_options() + optimizer_options() + feed_options() + switch_options() +
         machine_options();
}

int do_verify(const Arguments& arguments) {
  const ResultPrinter printer(arguments);
  if (arguments.text("backend") == "reference")
    throw Error("--backend reference would compare the reference kernels with themselves");
  const Answer answer =
      run_job(runner_job("verify", messages::Task::Verify, arguments, passed_verify_options()));
  if (!answer.reply.verify) return answer.exit_status;
  const messages::VerifyReport& report = *answer.reply.verify;
  printer.show(present::verify_result(report, answer.machine));
  if (report.first_diverging() == nullptr) return kExitDone;
  if (!printer.is_for_people()) tell(present::verify_verdict(report));
  return kExitGateFailed;
}

}  // namespace

Command verify_command() {
  return {"verify",
          "MODEL [OPTIONS]",
          "Check oneDNN's numbers against the reference kernels, layer by layer",
          "  opscope verify model.onnx --preset tuned\n"
          "  opscope verify resnet50 --train\n"
          "  opscope verify mnist --data DIR --epochs 5 --format json > curves.json\n",
          passed_verify_options() + format_options(),
          do_verify};
}

}  // namespace opscope::cli
