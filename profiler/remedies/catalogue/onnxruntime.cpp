// ONNX Runtime, on its own CPU kernels.

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {
namespace {

constexpr Audience kOnnxruntime = Audience::OnnxRuntime;

bool is_onnxruntime(const Workload& work) { return work.framework() == Framework::OnnxRuntime; }

Action switched(std::string_view does, std::vector<int64_t> (*worth_trying)(const Workload&)) {
  return as_own_setting(
      {.does = does, .switching = Action::Switching::Exactly, .worth_trying = worth_trying});
}

std::vector<Remedy> onnxruntime_list() {
  return {
      {"no-spinning",
       {},
       switched(
           "let the session's idle threads sleep",
           [](const Workload& w) { return once_if(is_onnxruntime(w) && w.facts.threads != 1); })},
      {"onnxruntime-blocked-off",
       {{kOnnxruntime, Change::Kind::ReplaceLayoutBreaker, nullptr, nullptr,
         "The convolutions can lose more than the reorders took, so measure it with `opscope "
         "tune`. To keep both, export the model without that op between its convolutions."}},
       switched(
           "turn the blocked layout off",
           [](const Workload& w) { return once_if(is_onnxruntime(w) && w.has_conversion_nodes); })},
      {"onnxruntime-blocked-on", {}, switched("turn the blocked layout on", [](const Workload& w) {
         return once_if(is_onnxruntime(w) && w.has_convolutions && !w.has_conversion_nodes);
       })}};
}

}  // namespace

FrameworkRemedies onnxruntime_remedies() {
  return {Framework::OnnxRuntime,
          kOnnxruntime,
          onnxruntime_list(),
          "onnxruntime",
          false,
          {{"threads", "options.intra_op_num_threads = {amount}", {Change::Kind::SetThreads}},
           {"no-spinning",
            R"(options.add_session_config_entry("session.intra_op.allow_spinning", "0"))",
            {Change::Kind::StopSpinning}},
           {"onnxruntime-blocked-off",
            "options.graph_optimization_level = "
            "onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED"},
           {"onnxruntime-blocked-on",
            "options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL"},
           {"int8", "", {}, [](const Workload& w) { return once_if(w.has_products); }}},
          "Here options is the onnxruntime.SessionOptions() that InferenceSession(model, options) "
          "gets.",
          true};
}

}  // namespace opscope::remedies
