// TensorFlow and Keras. TF_ONEDNN_ASSUME_FROZEN_WEIGHTS is no remedy: in eager mode it gives two
// layers of one shape the same weights.

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {
namespace {

Instructions constant_weights(const Situation& /*situation*/) {
  return {
      "for inference, make the Keras model's weights constants of a graph, which TensorFlow packs "
      "once.",
      {"trained = [v.numpy() for v in model.trainable_variables]",
       "others = [v.numpy() for v in model.non_trainable_variables]", "call = model.stateless_call",
       "model = tf.function(lambda x: call(trained, others, x)[0])"},
      "Then call model(x), in place of predict or of any tf.function around the model."};
}

bool is_not_turned_on(const Situation& s) {
  const auto setting = s.facts.variables.find("TF_ENABLE_ONEDNN_OPTS");
  return setting == s.facts.variables.end() || setting->second.text() != "1";
}

Settings onednn_switch(const char* value) {
  return {.variables = {{"TF_ENABLE_ONEDNN_OPTS", value}}, .read_by = "tensorflow"};
}

bool is_tensorflow(const Workload& work) { return work.framework() == Framework::TensorFlow; }

Instructions on_batch(const Situation& /*situation*/) {
  return {"where the input is one batch, call the Keras model on it directly, in place of predict.",
          {"y = model.predict_on_batch(x)"}};
}

std::vector<Remedy> tensorflow_list() {
  using Kind = Change::Kind;
  constexpr Audience kTensorFlow = Audience::TensorFlow;
  return {
      {"tf-constant-weights", {{kTensorFlow, Kind::PackWeightsOnce, nullptr, constant_weights}}},
      {"tf-float32",
       {told(kTensorFlow, Kind::RunInF32,
             "build the model in float32, which is the default: remove any set_floatx, dtype "
             "policy or dtype argument that says otherwise. NumPy's arrays are float64 unless you "
             "call astype(\"float32\").")}},
      {"tf-function",
       {{kTensorFlow, Kind::RunAsGraph}},
       Action{.does = "run each eager call of a Keras model as a graph",
              .scope = Action::Scope::Calls,
              .remedy_class = RemedyClass::Assuming,
              .assumption =
                  "the model's Python does the same on every call, whatever its attributes "
                  "and the input's sizes, and that no Keras mask leaves the model",
              .frameworks = {"keras", "tf_keras"},
              .switching = Action::Switching::Exactly,
              .worth_trying = [](const Workload& w) { return once_if(is_tensorflow(w)); }}},
      {"keras-predict-on-batch",
       {{kTensorFlow, Kind::SkipInputPipeline, nullptr, on_batch}},
       Action{.does = "give a Keras model a single batch directly, with no input pipeline",
              .scope = Action::Scope::Calls,
              .frameworks = {"keras"},
              .switching = Action::Switching::Exactly,
              .worth_trying =
                  [](const Workload& w) {
                    return once_if(is_tensorflow(w) && w.builds_input_pipelines);
                  }}},
      {"tf-onednn-on",
       {{kTensorFlow, Kind::TurnOnednnOn, is_not_turned_on}},
       Action{.does = "turn oneDNN on",
              .settings = [](int64_t) { return onednn_switch("1"); },
              .worth_trying =
                  [](const Workload& w) { return once_if(is_tensorflow(w) && !w.uses_onednn); }}},
      {"tf-onednn-off",
       {{kTensorFlow, Kind::LeaveReferenceKernel}},
       Action{.does = "turn oneDNN off",
              .settings = [](int64_t) { return onednn_switch("0"); },
              .worth_trying =
                  [](const Workload& w) { return once_if(is_tensorflow(w) && w.uses_onednn); }}}};
}

}  // namespace

FrameworkRemedies tensorflow_remedies() {
  return {Framework::TensorFlow, Audience::TensorFlow, tensorflow_list(), "tensorflow", true};
}

}  // namespace opscope::remedies
