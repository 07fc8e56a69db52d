#include "profiler/cli/command.hpp"
#include "profiler/cli/console.hpp"
#include "profiler/cli/runner.hpp"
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
  const Answer answer = ask_runner(runner_launch("verify", arguments, passed_verify_options()));
  if (!answer.result) return answer.exit_status;
  printer.show(*answer.result);
  if (answer.result->total("ok") == Value(true)) return kExitDone;
  if (!printer.is_for_people()) tell(answer.result->footer.front().second);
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
