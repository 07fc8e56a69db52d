// TensorFlow and Keras. TF_ONEDNN_ASSUME_FROZEN_WEIGHTS is no remedy: in eager mode it gives two
// layers of one shape the same weights.

#include <fmt/core.h>

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies {

Catalogue tensorflow_remedies() {
  static constexpr Remedy kRemedies[]{
      {"tf-constant-weights", Change::Kind::PackWeightsOnce,
       [](const Situation&) {
         return Instructions{
             "for inference, make the Keras model's weights constants of a graph, which TensorFlow "
             "packs once.",
             {"trained = [v.numpy() for v in model.trainable_variables]",
              "others = [v.numpy() for v in model.non_trainable_variables]",
              "frozen = tf.function(lambda x: model.stateless_call(trained, others, x)[0])",
              "outputs = frozen(x)"}};
       }},
      {"tf-function", Change::Kind::RunAsGraph,
       [](const Situation&) {
         return Instructions{"run the model as a graph.", {"model = tf.function(model)"}};
       }},
      {"tf-threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{"set", {fmt::format("TF_NUM_INTRAOP_THREADS={}", s.change.amount)}};
       }},
      {"tf-onednn-on", Change::Kind::LookOutsideOnednn,
       [](const Situation&) {
         return Instructions{"check that oneDNN is on.", {"TF_ENABLE_ONEDNN_OPTS=1"}};
       }},
  };
  return {Framework::TensorFlow, "TensorFlow", kRemedies};
}

}  // namespace opscope::remedies
