#include "profiler/present/runner_reports.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

Result start_runner_result(const char* command, const messages::RunInfo& run,
                           const Facts& machine) {
  Result result{.measured_by = command};
  for (const auto& [key, text] : run.facts) result.environment.set(key, text);
  result.environment.set("onednn_version", run.onednn_version);
  const Environment of_machine(machine);
  for (const auto& [key, text] : of_machine.facts) result.environment.set(key, text);
  result.environment.variables = of_machine.variables;
  result.summary = {{"Model", fmt::format("{}, on oneDNN {} with {}", run.model, run.onednn_version,
                                          counted(static_cast<uint64_t>(run.threads), "thread"))}};
  if (!run.fallbacks.empty()) result.summary.emplace_back("Fallbacks", run.fallbacks);
  return result;
}

Value if_finite(double number) { return known_if(std::isfinite(number), number); }

/// `step` and a column per series: means over stretches of steps, few enough to plot.
Section loss_curve(const std::vector<std::pair<std::string, const std::vector<double>*>>& series) {
  constexpr ptrdiff_t kPoints = 100;
  Section curve{"curve", "", {{{"step", "Step", Unit::Count}}}};
  for (const auto& [key, losses] : series) curve.table.columns.push_back({key, key, Unit::Figure});
  const ptrdiff_t steps = std::ssize(*series.front().second);
  for (ptrdiff_t first = 0, end = 0; first < steps; first = end) {
    end = std::min(first + (steps + kPoints - 1) / kPoints, steps);
    Row& row = curve.table.rows.emplace_back(Row{int64_t{end}});
    for (const auto& [key, losses] : series)
      row.push_back(if_finite(std::accumulate(losses->begin() + first, losses->begin() + end, 0.0) /
                              static_cast<double>(end - first)));
  }
  return curve;
}

Section conversions_section(const messages::PlanReport& report) {
  Section remaining{"conversions",
                    "Conversions that remain",
                    {{{"layer", "Before"},
                      {"from", "From"},
                      {"to", "To"},
                      {"shape", "Shape"},
                      {"reorder_ms", "Time", Unit::Milliseconds}}}};
  for (const messages::PlannedConversion& c : report.conversions)
    remaining.table.rows.push_back({c.before_layer, c.from, c.to, c.shape, c.ms});
  return remaining;
}

Section policies_section(const messages::PlanReport& report) {
  Section policies{"policies",
                   "The plan, and each fixed --layout",
                   {{{"policy", "Layout"},
                     {"predicted_step_ms", "Step", Unit::Milliseconds},
                     {"plan_speedup", "The plan's speed-up", Unit::Factor}}}};
  policies.table.rows.push_back({"auto", report.step_ms, {}});
  for (const auto& [policy, ms] : report.policies)
    policies.table.rows.push_back({policy, ms, known_if(report.step_ms > 0, ms / report.step_ms)});
  return policies;
}

void add_convergence(const messages::Convergence& convergence, Result& result) {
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
  for (size_t i = 0; i < convergence.onednn.epochs.size(); ++i) {
    const messages::Epoch &own = convergence.onednn.epochs[i],
                          &other = convergence.reference.epochs.at(i);
    epochs.table.rows.push_back({static_cast<int64_t>(i + 1), if_finite(own.loss),
                                 if_finite(other.loss), or_unknown(own.top1),
                                 or_unknown(other.top1), or_unknown(own.top5),
                                 or_unknown(other.top5), own.ms, other.ms});
    if (!std::isfinite(own.loss + other.loss))
      result.warnings.push_back(
          fmt::format("a loss is not finite in epoch {}, so training stopped", i + 1));
  }
  result.sections = {epochs, loss_curve({{"onednn_loss", &convergence.onednn.step_losses},
                                         {"reference_loss", &convergence.reference.step_losses}})};
}

double largest_of(const messages::VerifyReport& report, double messages::LayerError::* figure) {
  double largest = 0;
  for (const messages::LayerError& layer : report.layers)
    largest = std::max(largest, layer.*figure);
  return largest;
}

}  // namespace

Result plan_result(const messages::PlanReport& report, const Facts& machine) {
  Result result = start_runner_result("plan", report.run, machine);
  result.summary.emplace_back(
      "Table", "each layer's result layout, its time and that of the reorders before it, in ms");
  result.totals = {{"predicted_step_ms", report.step_ms},
                   {"exact", report.is_exact},
                   {"cached", report.is_cached},
                   {"measured_step_ms", report.measured_step_ms}};
  result.table.columns = {{"layer", "Layer"},
                          {"layout", "Layout"},
                          {"impl", "Implementation"},
                          {"op_ms", "Op time", Unit::Milliseconds},
                          {"reorder_ms", "Reorders", Unit::Milliseconds},
                          {"op", "Op", Unit::Text, 0, "layout"}};
  for (const messages::PlannedLayer& layer : report.layers)
    result.table.rows.push_back({layer.layer, or_unknown(layer.layout), or_unknown(layer.impl),
                                 layer.op_ms, layer.reorder_ms, layer.op});
  result.sections = {conversions_section(report), policies_section(report)};
  const std::string unbeaten =
      report.unbeaten_policy
          ? fmt::format("; no mix of layouts beat \"{}\"", *report.unbeaten_policy)
          : "";
  result.footer.emplace_back(
      "Plan",
      fmt::format(
          "{} a step, measured on the whole model, with {}{}. `opscope run --layout auto` runs it",
          format_duration(report.measured_step_ms),
          counted(report.conversions.size(), "conversion"), unbeaten));
  result.footer.emplace_back(
      "Method",
      fmt::format("{}; {}",
                  report.is_exact ? "the solver was exact"
                                  : "the solver had to approximate, since the branches do not nest",
                  report.is_cached
                      ? "the measurements are from the cache (--remeasure takes new ones)"
                      : "measured now"));
  return result;
}

Result train_result(const messages::TrainReport& report, const Facts& machine) {
  Result result = start_runner_result("train", report.run, machine);
  result.summary.emplace_back("Data", report.data);
  result.summary.emplace_back(
      "Table", "the mean training loss; then scores on the test set; the training's time in ms");
  result.table.columns = {{"epoch", "Epoch", Unit::Count},
                          {"loss", "Loss", Unit::Figure},
                          {"top1", "Top 1", Unit::Ratio},
                          {"top5", "Top 5", Unit::Ratio},
                          {"epoch_ms", "Time", Unit::Milliseconds},
                          {"test_loss", "Test loss", Unit::Figure, 0, "top1"}};
  int64_t number = 0;
  for (const messages::Epoch& epoch : report.training.epochs) {
    result.table.rows.push_back({++number, if_finite(epoch.loss), or_unknown(epoch.top1),
                                 or_unknown(epoch.top5), epoch.ms, if_finite(epoch.test_loss)});
    if (!std::isfinite(epoch.loss))
      result.warnings.push_back(fmt::format(
          "the loss is not finite in epoch {}, so training stopped; try a lower --lr", number));
  }
  result.totals = {{"steps", std::ssize(report.training.step_losses)}};
  result.sections.push_back(loss_curve({{"loss", &report.training.step_losses}}));
  return result;
}

std::string verify_verdict(const messages::VerifyReport& report) {
  if (const messages::LayerError* first = report.first_diverging()) {
    return fmt::format(
        "the first layer to diverge is {} ({}), with an error of {:.2g}, beyond {:g}", first->layer,
        first->op, first->error, report.tolerance);
  }
  return fmt::format(
      "all {} agree within {:g}; the largest error is {:.2g}, and the largest drift {:.2g}",
      counted(report.layers.size(), "row"), report.tolerance,
      largest_of(report, &messages::LayerError::error),
      largest_of(report, &messages::LayerError::drift));
}

Result verify_result(const messages::VerifyReport& report, const Facts& machine) {
  Result result = start_runner_result("verify", report.run, machine);
  if (report.convergence) result.summary.emplace_back("Data", report.convergence->data);
  result.summary.emplace_back(
      "Table",
      "the largest difference from the reference over its largest value. Error: the layer alone, "
      "on the reference's inputs. Drift: end to end, and not judged");
  result.table.columns = {{"layer", "Layer"},
                          {"pass", "Pass"},
                          {"error", "Error", Unit::Figure},
                          {"ok", "OK"},
                          {"op", "Op", Unit::Text, 0, "pass"},
                          {"drift", "Drift", Unit::Figure, 0, "ok"}};
  for (const messages::LayerError& layer : report.layers) {
    result.table.rows.push_back({layer.layer, layer.is_backward ? "backward" : "forward",
                                 if_finite(layer.error), report.passes(layer), layer.op,
                                 if_finite(layer.drift)});
  }
  const messages::LayerError* first = report.first_diverging();
  result.totals = {{"ok", first == nullptr},
                   {"first_diverging", first != nullptr ? Value(first->layer) : Value()},
                   {"max_error", if_finite(largest_of(report, &messages::LayerError::error))},
                   {"max_drift", if_finite(largest_of(report, &messages::LayerError::drift))},
                   {"rtol", report.tolerance}};
  result.footer.emplace_back("Verdict", verify_verdict(report));
  if (!report.reference_is_finite)
    result.warnings.emplace_back(
        "the reference has values that are not finite, which agree only with the same; give real "
        "data with --input");
  if (report.convergence) add_convergence(*report.convergence, result);
  return result;
}

}  // namespace opscope::present
