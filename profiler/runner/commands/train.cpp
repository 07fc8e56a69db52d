#include <opscope/opscope.h>

#include <cmath>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/commands/trainer.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {

Result train(const Request& request) {
  const Task task(request);
  const int64_t steps =
      (task.data.training.count() + task.batch_size - 1) / task.batch_size * request.data.epochs;
  if (opscope_is_recording() && request.data.first_traced >= steps)
    throw Error("--trace-steps starts at {}, and this training has {} steps",
                request.data.first_traced, steps);
  Trainer trainer(task, request, request.settings);
  note_run(request, trainer.session());
  Result result = start_result(request, trainer.session().fallbacks());
  result.summary.emplace_back("Data", task.describe());
  result.summary.emplace_back(
      "Table", "the mean training loss; then scores on the test set; the training's time in ms");
  result.table.columns = {{"epoch", "Epoch", Unit::Count},
                          {"loss", "Loss", Unit::Figure},
                          {"top1", "Top 1", Unit::Ratio},
                          {"top5", "Top 5", Unit::Ratio},
                          {"epoch_ms", "Time", Unit::Milliseconds},
                          {"test_loss", "Test loss", Unit::Figure, 0, "Top 1"}};
  for (int64_t number = 1; number <= request.data.epochs; ++number) {
    const Epoch epoch = trainer.run_epoch(fmt::format("epoch {}", number));
    result.table.rows.push_back({number, epoch.loss, or_unknown(epoch.top1), or_unknown(epoch.top5),
                                 epoch.ms, epoch.test_loss});
    if (!std::isfinite(epoch.loss)) {
      result.warnings.push_back(fmt::format(
          "the loss is not finite in epoch {}, so training stopped; try a lower --lr", number));
      break;
    }
    if (number < request.data.epochs)
      tell(fmt::format("epoch {} of {}: loss {:.4g}", number, request.data.epochs, epoch.loss));
  }
  result.totals = {{"steps", std::ssize(trainer.step_losses())}};
  result.sections.push_back(loss_curve({{"loss", &trainer.step_losses()}}));
  return result;
}

}  // namespace opscope::runner
