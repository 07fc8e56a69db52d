// oneDNN's numbers against the reference kernels'. docs/training.md gives the method.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "profiler/runner/commands/commands.hpp"
#include "profiler/runner/commands/trainer.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

using Stage = BoundNode::Stage;
using Truth = std::map<ValueId, SharedTensor>;

class Discrepancy {
 public:
  void add(const Tensor& found, const Tensor& expected) {
    for (size_t i = 0; i < expected.floats.size(); ++i) {
      const double a = found.floats[i], b = expected.floats[i];
      if (std::isfinite(b)) largest_ = std::max(largest_, std::abs(b));
      const bool is_same = a == b || (std::isnan(a) && std::isnan(b));
      if (!is_same)
        difference_ = std::isnan(a - b) ? INFINITY : std::max(difference_, std::abs(a - b));
    }
  }
  double relative() const { return difference_ == 0 ? 0 : difference_ / largest_; }

 private:
  double difference_ = 0, largest_ = 0;
};

struct LayerError {
  std::string op, layer;
  bool is_backward;
  double error = 0;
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

Result verify_layers(const Request& request, const Graph& graph, const Batch& batch,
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

  Result result = start_result(request, session.fallbacks());
  result.summary.emplace_back(
      "Table",
      "the largest difference from the reference over its largest value. Error: the layer alone, "
      "on the reference's inputs. Drift: end to end, and not judged");
  result.table.columns = {{"layer", "Layer"},
                          {"pass", "Pass"},
                          {"error", "Error", Unit::Figure},
                          {"ok", "OK"},
                          {"op", "Op", Unit::Text, 0, "Pass"},
                          {"drift", "Drift", Unit::Figure, 0, "OK"}};
  const LayerError* first_bad = nullptr;
  double worst = 0, worst_drift = 0;
  for (size_t i = 0; i < alone.size(); ++i) {
    const bool is_ok = alone[i].error <= request.tolerance;
    if (!is_ok && first_bad == nullptr) first_bad = &alone[i];
    worst = std::max(worst, alone[i].error);
    worst_drift = std::max(worst_drift, drifting[i].error);
    result.table.rows.push_back({alone[i].layer, alone[i].is_backward ? "backward" : "forward",
                                 alone[i].error, is_ok, alone[i].op, drifting[i].error});
  }
  result.totals = {{"ok", first_bad == nullptr},
                   {"first_diverging", first_bad != nullptr ? Value(first_bad->layer) : Value()},
                   {"max_error", worst},
                   {"max_drift", worst_drift},
                   {"rtol", request.tolerance}};
  result.footer.emplace_back(
      "Verdict",
      first_bad == nullptr
          ? fmt::format("all {} agree within {:g}; the largest error is {:.2g}, and the largest "
                        "drift {:.2g}",
                        counted(alone.size(), "row"), request.tolerance, worst, worst_drift)
          : fmt::format(
                "the first layer to diverge is {} ({}), with an error of {:.2g}, beyond {:g}",
                first_bad->layer, first_bad->op, first_bad->error, request.tolerance));
  const auto is_finite = [](float value) { return std::isfinite(value); };
  if (!std::ranges::all_of(truth, [&](const auto& entry) {
        return std::ranges::all_of(entry.second->floats, is_finite);
      }))
    result.warnings.emplace_back(
        "the reference has values that are not finite, which agree only with the same; give real "
        "data with --input");
  return result;
}

/// The two take their epochs in turn, so that a slow minute falls on both.
void add_convergence(const Request& request, const Task& task, Result& result) {
  std::array<Trainer, 2> trainers{Trainer(task, request, request.settings),
                                  Trainer(task, request, on_reference_kernels(request.settings))};
  Section epochs{"epochs",
                 "Training on oneDNN, and on the reference kernels (Ref); accuracy on the test "
                 "set, times in ms",
                 {{{"epoch", "Epoch", Unit::Count}}}};
  for (const Column& column : {Column{"loss", "Loss", Unit::Figure},
                               {"top1", "Top 1", Unit::Ratio},
                               {"top5", "Top 5", Unit::Ratio},
                               {"epoch_ms", "Time", Unit::Milliseconds}}) {
    epochs.table.columns.push_back({"onednn_" + column.key, column.title, column.unit});
    epochs.table.columns.push_back(
        {"reference_" + column.key, "Ref " + lowercase(column.title), column.unit});
  }
  for (int64_t number = 1; number <= request.data.epochs; ++number) {
    const Epoch own = trainers[0].run_epoch(fmt::format("oneDNN, epoch {}", number));
    const Epoch other = trainers[1].run_epoch(fmt::format("reference, epoch {}", number));
    epochs.table.rows.push_back({number, own.loss, other.loss, or_unknown(own.top1),
                                 or_unknown(other.top1), or_unknown(own.top5),
                                 or_unknown(other.top5), own.ms, other.ms});
    if (!std::isfinite(own.loss + other.loss)) {
      result.warnings.push_back(
          fmt::format("a loss is not finite in epoch {}, so training stopped", number));
      break;
    }
    if (number < request.data.epochs)
      tell(fmt::format("epoch {} of {}: loss {:.4g}, and {:.4g} on the reference", number,
                       request.data.epochs, own.loss, other.loss));
  }
  result.summary.insert(result.summary.end() - 1, {"Data", task.describe()});
  result.sections = {epochs, loss_curve({{"onednn_loss", &trainers[0].step_losses()},
                                         {"reference_loss", &trainers[1].step_losses()}})};
}

}  // namespace

Result verify(const Request& request) {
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
  Result result = verify_layers(request, task.graph, batch, [&](Session& session) {
    task.check_classes(session.output_type(0, 0));
    task.fill(task.data.training, first.data(), batch, &session.target(0));
  });
  add_convergence(request, task, result);
  return result;
}

}  // namespace opscope::runner
