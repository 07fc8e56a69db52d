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
              "call = model.stateless_call",
              "model = tf.function(lambda x: call(trained, others, x)[0])"},
             "It takes the place of any tf.function around the model."};
       }},
      {"tf-function", Change::Kind::RunAsGraph,
       [](const Situation&) {
         return Instructions{"run the model as a graph.", {"model = tf.function(model)"}};
       }},
      {"threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{"set", {fmt::format("TF_NUM_INTRAOP_THREADS={}", s.change.amount)}};
       }},
      {"tf-onednn-on", Change::Kind::TurnOnednnOn,
       [](const Situation&) {
         return Instructions{"turn oneDNN on, by starting the program with this.",
                             {"TF_ENABLE_ONEDNN_OPTS=1"}};
       },
       [](const Situation& s) {
         const auto setting = s.facts.variables.find("TF_ENABLE_ONEDNN_OPTS");
         return setting == s.facts.variables.end() || setting->second.text() != "1";
       }},
      {"tf-onednn-off", Change::Kind::TurnOnednnOff,
       [](const Situation&) {
         return Instructions{"turn oneDNN off, by starting the program with this.",
                             {"TF_ENABLE_ONEDNN_OPTS=0"}};
       }},
  };
  return {Framework::TensorFlow, "TensorFlow", kRemedies};
}

}  // namespace opscope::remedies
