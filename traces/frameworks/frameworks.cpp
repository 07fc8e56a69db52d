#include "traces/frameworks/frameworks.hpp"

#include <array>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// The ranges that opscope's start-up hooks put around these libraries' methods.
std::optional<OpMeaning> request_part(std::string_view name) {
  if (name == "transformers.generate") return OpMeaning{OpClass::Generation};
  for (const char* known : {"transformers.tokenizer", "transformers.image_processor",
                            "transformers.feature_extractor", "torchvision.transforms"}) {
    if (name == known) return OpMeaning{OpClass::Preparation};
  }
  for (const char* known :
       {"onnxruntime.InferenceSession", "openvino.read_model", "openvino.compile_model",
        "paddle.create_predictor", "tf.saved_model.load", "keras.load_model",
        "transformers.from_pretrained", "transformers.pipeline"}) {
    if (name == known) return OpMeaning{OpClass::ModelSetup};
  }
  if (name == "tf.function tracing") return OpMeaning{OpClass::GraphTracing};
  return std::nullopt;
}

}  // namespace

const FrameworkTraits& traits_of(Framework framework) {
  static const FrameworkTraits unknown;
  // In the order of Framework.
  static constexpr std::array<const FrameworkTraits*, kFrameworkNames.size()> kAll{
      &unknown,       &kPytorchTraits,     &kTensorflowTraits, &kRunnerTraits,
      &kPaddleTraits, &kOnnxruntimeTraits, &kOpenvinoTraits};
  return *kAll.at(static_cast<size_t>(framework));
}

OpMeaning meaning_of(std::string_view op_name) {
  // These know whole names, where the others go by parts of them.
  for (const FrameworkTraits* traits : {&kPytorchTraits, &kRunnerTraits}) {
    if (const auto meaning = traits->meaning_of(op_name)) return *meaning;
  }
  return {contains(op_name, "batch_norm") ? OpClass::BatchNormalization : OpClass::Unknown};
}

void classify_ops(Trace& trace) {
  for (Label& label : trace.labels) {
    const FrameworkTraits& traits = traits_of(trace.framework_of(label));
    auto own = request_part(label.name);
    if (!own && traits.meaning_of != nullptr) own = traits.meaning_of(label.name);
    label.meaning = own ? *own : meaning_of(label.name);
    label.meaning.is_eager = traits.is_eager != nullptr && traits.is_eager(label);
    label.meaning.may_be_part = traits.calls_modules;
  }
}

LayoutChange layout_change_of(const Trace& trace, const Label& op) {
  const FrameworkTraits& traits = traits_of(trace.framework_of(op));
  return traits.layout_change_of != nullptr ? traits.layout_change_of(op) : LayoutChange();
}

bool suggests_fusible_op(std::string_view name) {
  constexpr std::array kParts{"eltwise", "norm", "binary",  "sum",   "add",  "elu",
                              "clip",    "tanh", "sigmoid", "swish", "silu", ".bn"};
  const std::string lower = lowercase(name);
  return !contains(lower, "reorder") &&
         std::ranges::any_of(kParts, [&](const char* part) { return contains(lower, part); });
}

}  // namespace opscope
