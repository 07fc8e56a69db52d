// oneDNN's numbers against the reference kernels'. docs/runner.md gives the method.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/commands/trainer.hpp"
#include "traces/support/terminal.hpp"

namespace opscope::runner {
namespace {

using messages::LayerError;
using messages::VerifyReport;
using Stage = BoundNode::Stage;
using Truth = std::map<ValueId, SharedTensor>;

class Discrepancy {
 public:
  void add(const Tensor& found, const Tensor& expected) {
    for (size_t i = 0; i < expected.floats.size(); ++i) {
      const double a = found.floats[i], b = expected.floats[i];
      if (std::isfinite(b)) largest_ = std::max(largest_, std::abs(b));
      // A value between two integers can round to either.
      const bool is_same = a == b || (expected.type.is_8_bit() && std::abs(a - b) <= 1) ||
                           (std::isnan(a) && std::isnan(b));
      if (!is_same)
        difference_ = std::isnan(a - b) ? INFINITY : std::max(difference_, std::abs(a - b));
    }
  }
  double relative() const { return difference_ == 0 ? 0 : difference_ / largest_; }

 private:
  double difference_ = 0, largest_ = 0;
};

/// A node's data is judged alone. Its statistics, or its weights' gradients, are judged together,
/// since one of those can be 0 but for rounding.
std::vector<LayerError> layer_errors(Session& session, const Truth& truth, bool isolates) {
  std::vector<LayerError> layers;
  session.inspect(0, [&](NodeResults& results) {
    std::array<Discrepancy, 2> parts;
    for (size_t i = 0; i < results.values.size(); ++i) {
      auto& [id, tensor] = results.values[i];
      parts[i == 0 && results.stage != Stage::WeightGradient ? 0 : 1].add(*tensor, *truth.at(id));
      if (isolates) tensor = truth.at(id);
    }
    const bool is_backward = results.stage != Stage::Forward;
    if (!is_backward || layers.back().op != results.op || layers.back().layer != results.layer)
      layers.push_back({results.op, results.layer, is_backward});
    layers.back().error = std::max({layers.back().error, parts[0].relative(), parts[1].relative()});
  });
  return layers;
}

VerifyReport verify_layers(const Request& request, const Graph& graph, const Batch& batch,
                           const std::function<void(Session&)>& prepare) {
  Settings settings = request.settings;
  if (settings.optimizer) settings.optimizer->kind = Optimizer::Kind::None;
  Truth truth;
  {
    Session reference(graph, {batch}, on_reference_kernels(settings));
    prepare(reference);
    reference.inspect(0, [&](NodeResults& results) {
      truth.insert(results.values.begin(), results.values.end());
    });
  }
  Session session(graph, {batch}, settings);
  prepare(session);
  const auto alone = layer_errors(session, truth, true);
  if (alone.empty())
    throw Error("{}: no layer computes anything, so there is nothing to verify", graph.name);
  const auto drifting = layer_errors(session, truth, false);

  VerifyReport report{describe_run(request, session.fallbacks()), request.tolerance, alone};
  for (size_t i = 0; i < alone.size(); ++i) report.layers[i].drift = drifting[i].error;
  const auto is_finite = [](float value) { return std::isfinite(value); };
  report.reference_is_finite = std::ranges::all_of(truth, [&](const auto& entry) {
    return std::ranges::all_of(entry.second->floats, is_finite);
  });
  return report;
}

/// The two take their epochs in turn, so that a slow minute falls on both.
messages::Convergence train_on_both(const Request& request, const Task& task) {
  std::array<Trainer, 2> trainers{Trainer(task, request, request.settings),
                                  Trainer(task, request, on_reference_kernels(request.settings))};
  messages::Convergence convergence{task.describe()};
  for (int64_t number = 1; number <= request.data.epochs; ++number) {
    const Epoch own = trainers[0].run_epoch(fmt::format("oneDNN, epoch {}", number));
    const Epoch other = trainers[1].run_epoch(fmt::format("reference, epoch {}", number));
    convergence.onednn.epochs.push_back(own);
    convergence.reference.epochs.push_back(other);
    if (!std::isfinite(own.loss + other.loss)) break;
    if (number < request.data.epochs)
      tell(fmt::format("epoch {} of {}: loss {:.4g}, and {:.4g} on the reference", number,
                       request.data.epochs, own.loss, other.loss));
  }
  convergence.onednn.step_losses = trainers[0].step_losses();
  convergence.reference.step_losses = trainers[1].step_losses();
  return convergence;
}

}  // namespace

VerifyReport verify(const Request& request) {
  if (request.data.folder.empty()) {
    const Graph graph = load_model(request);
    const auto cycle = make_feeds(graph, request.feeds);
    if (cycle.size() > 1) throw Error("--shape: verify takes one shape for each input");
    return verify_layers(request, graph, {cycle.front()}, [&](Session& session) {
      Random random(request.feeds.seed + 1);
      if (request.settings.optimizer) draw_target(session, 0, random);
    });
  }
  const Task task(request);
  std::vector<int64_t> first(
      static_cast<size_t>(std::min(task.batch_size, task.data.training.count())));
  std::iota(first.begin(), first.end(), 0);
  const Batch batch = task.batch_of(std::ssize(first));
  VerifyReport report = verify_layers(request, task.graph, batch, [&](Session& session) {
    task.check_classes(session.output_type(0, 0));
    task.fill(task.data.training, first.data(), batch, &session.target(0));
  });
  report.convergence = train_on_both(request, task);
  return report;
}

}  // namespace opscope::runner
