#pragma once

// What the runner finds out for `plan`, `train` and `verify`.

#include "traces/model/facts.hpp"

namespace opscope::messages {

/// What ran, and on what.
struct RunInfo {
  std::string model, onednn_version;
  int threads = 0;
  std::string fallbacks;  ///< the ops that ran on reference kernels against the request
  NamedTexts facts;       ///< as a trace of the run would hold them
};

struct PlannedLayer {
  std::string layer, op;
  std::optional<std::string> layout;  ///< of its result; a view has none
  std::optional<std::string> impl;    ///< the model's outputs have none
  double op_ms = 0;
  double reorder_ms = 0;  ///< of the conversions before it
};

struct PlannedConversion {
  std::string before_layer, from, to, shape;
  double ms = 0;
};

/// One layout policy for the whole model.
struct PolicyTime {
  std::string policy;
  double step_ms = 0;
};

struct PlanReport {
  RunInfo run;
  std::vector<PlannedLayer> layers;
  std::vector<PlannedConversion> conversions;
  std::vector<PolicyTime> policies;
  double step_ms = 0;           ///< the sum of the layers, as each was timed
  double measured_step_ms = 0;  ///< of the whole model, as planned
  /// The policy that the plan follows, if no mix of layouts beat it.
  std::optional<std::string> unbeaten_policy;
  bool is_exact = false, is_cached = false;
};

struct Epoch {
  double loss = 0, test_loss = 0, ms = 0;
  std::optional<double> top1, top5;
};

/// It ends early, with the first epoch whose loss is not finite.
struct Training {
  std::vector<Epoch> epochs;
  std::vector<double> step_losses;
};

struct TrainReport {
  RunInfo run;
  std::string data;  ///< the data set, in words
  Training training;
};

/// Differences from the reference kernels, over the reference's largest value.
struct LayerError {
  std::string op, layer;
  bool is_backward = false;
  double error = 0;  ///< of the layer alone, on the reference's inputs
  double drift = 0;  ///< end to end
};

/// The same training on both back ends.
struct Convergence {
  std::string data;
  Training onednn, reference;
};

struct VerifyReport {
  RunInfo run;
  double tolerance = 0;
  std::vector<LayerError> layers;
  bool reference_is_finite = true;
  std::optional<Convergence> convergence;

  bool passes(const LayerError& layer) const { return layer.error <= tolerance; }
  /// Null if every layer passes.
  const LayerError* first_diverging() const {
    for (const LayerError& layer : layers) {
      if (!passes(layer)) return &layer;
    }
    return nullptr;
  }
};

}  // namespace opscope::messages
