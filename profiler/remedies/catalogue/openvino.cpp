// OpenVINO's CPU plugin.

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {
namespace {

constexpr Audience kOpenvino = Audience::OpenVino;

bool is_openvino(const Workload& work) { return work.framework() == Framework::OpenVino; }
bool is_in_bf16(const Workload& work) { return work.facts.precision == DataType::Bf16; }

/// Streams run side by side, so only callers that do so too can use several.
bool has_many_callers(const Workload& work) { return is_openvino(work) && work.callers > 1; }

Instructions without_pinning(const Situation& /*situation*/) {
  return {
      "compile the model without pinning. OpenVINO gives its threads the first CPUs, and does so "
      "alike in every process.",
      {R"(config["ENABLE_CPU_PINNING"] = False)"},
      "Here config is the dict that compile_model gets. If that changes nothing, look for taskset "
      "or a call of sched_setaffinity."};
}

std::vector<Remedy> openvino_list() {
  using Kind = Change::Kind;
  constexpr auto kStreams = Action::Slot::Streams;
  return {
      {"openvino-replace-op",
       {told(kOpenvino, Kind::ReplaceLayoutBreaker,
             "OpenVINO has no kernel for that op in its neighbours' layout, and no setting changes "
             "that. Export the model without that op between its convolutions.")}},
      {"openvino-conversions",
       {told(kOpenvino, Kind::KeepOneDataType,
             "opscope knows of none. OpenVINO keeps some ops in f32 for their accuracy, and to run "
             "all in f32 usually loses more than these conversions take.")}},
      {"openvino-no-pinning", {{kOpenvino, Kind::UnpinThreads, nullptr, without_pinning}}},
      {"openvino-latency",
       {},
       as_own_setting(
           {.does = "compile the model for one request at a time",
            .worth_trying =
                [](const Workload& w) { return once_if(is_openvino(w) && w.facts.streams != 1); },
            .slot = kStreams})},
      {"openvino-throughput",
       {},
       as_own_setting(
           {.does = "compile the model for many requests at once",
            .worth_trying = [](const Workload& w) { return once_if(has_many_callers(w)); },
            .slot = kStreams})},
      {"openvino-streams",
       {},
       as_own_setting({.does = "set how many requests run side by side",
                       .worth_trying =
                           [](const Workload& w) {
                             const int64_t streams =
                                 std::min(w.callers.value_or(1), w.facts.cpus.only().value_or(1));
                             return has_many_callers(w) && w.facts.streams != streams
                                        ? std::vector{streams}
                                        : std::vector<int64_t>();
                           },
                       .most_amount = 4096,
                       .slot = kStreams})},
      {"openvino-f32",
       {{kOpenvino, Kind::RunInF32}},
       as_own_setting({.does = "compute in f32, where OpenVINO would choose bf16",
                       .remedy_class = RemedyClass::Approximate,
                       .worth_trying = [](const Workload& w) {
                         return once_if(is_openvino(w) && is_in_bf16(w));
                       }})}};
}

}  // namespace

FrameworkRemedies openvino_remedies() {
  return {Framework::OpenVino,
          kOpenvino,
          openvino_list(),
          "openvino",
          false,
          {{"threads", R"(config["INFERENCE_NUM_THREADS"] = {amount})", {Change::Kind::SetThreads}},
           {"openvino-latency", R"(config.update(PERFORMANCE_HINT="LATENCY", NUM_STREAMS="1"))"},
           {"openvino-throughput", R"(config["PERFORMANCE_HINT"] = "THROUGHPUT")"},
           {"openvino-streams", R"(config["NUM_STREAMS"] = "{amount}")"},
           {"openvino-f32", R"(config["INFERENCE_PRECISION_HINT"] = "f32")"},
           {"bf16",
            R"(config["INFERENCE_PRECISION_HINT"] = "bf16")",
            {Change::Kind::RunInBf16},
            [](const Workload& w) { return once_if(!is_in_bf16(w) && w.can_run_bf16()); }}},
          R"(Here config is the dict that compile_model(model, "CPU", config) gets.)"};
}

}  // namespace opscope::remedies
