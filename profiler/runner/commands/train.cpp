#include <opscope/opscope.h>

#include <cmath>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/commands/trainer.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {

messages::TrainReport train(const Request& request) {
  const Task task(request);
  const int64_t steps =
      (task.data.training.count() + task.batch_size - 1) / task.batch_size * request.data.epochs;
  if (opscope_is_recording() && request.data.first_traced >= steps)
    throw Error("--trace-steps starts at {}, and this training has {} steps",
                request.data.first_traced, steps);
  Trainer trainer(task, request, request.settings);
  note_run(request, trainer.session());
  messages::TrainReport report{describe_run(request, trainer.session().fallbacks()),
                               task.describe()};
  for (int64_t number = 1; number <= request.data.epochs; ++number) {
    const Epoch epoch = trainer.run_epoch(fmt::format("epoch {}", number));
    report.training.epochs.push_back(epoch);
    if (!std::isfinite(epoch.loss)) break;
    if (number < request.data.epochs)
      tell(fmt::format("epoch {} of {}: loss {:.4g}", number, request.data.epochs, epoch.loss));
  }
  report.training.step_losses = trainer.step_losses();
  return report;
}

}  // namespace opscope::runner
