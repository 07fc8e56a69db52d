#include "traces/frameworks/frameworks.hpp"

#include <array>

#include "traces/frameworks/tensorflow.hpp"
#include "traces/support/text.hpp"

namespace opscope {

OpDictionary pytorch_op, onnx_op;

namespace {

/// A trace need not name its framework, and a job can use several, so each is asked in turn.
constexpr std::array kDictionaries{pytorch_op, onnx_op};

}  // namespace

OpMeaning meaning_of(std::string_view op_name) {
  for (OpDictionary* dictionary : kDictionaries) {
    if (const auto meaning = dictionary(op_name)) return *meaning;
  }
  return {contains(op_name, "batch_norm") ? OpClass::BatchNormalization : OpClass::Unknown};
}

void classify_ops(Trace& trace) {
  const bool is_tensorflow = trace.facts.ran_on(Framework::TensorFlow);
  for (Label& label : trace.labels) {
    const auto meaning = is_tensorflow ? tensorflow_op(label.name) : std::nullopt;
    label.meaning = meaning ? *meaning : meaning_of(label.name);
  }
}

bool suggests_fusible_op(std::string_view name) {
  constexpr std::array kParts{"eltwise", "norm", "binary",  "sum",   "add",  "elu",
                              "clip",    "tanh", "sigmoid", "swish", "silu", ".bn"};
  const std::string lower = lowercase(name);
  return !contains(lower, "reorder") &&
         std::ranges::any_of(kParts, [&](const char* part) { return contains(lower, part); });
}

}  // namespace opscope
