// PaddlePaddle 2.6 and later. Its settings keep their older names, with "mkldnn", in both.

#include <fmt/core.h>

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {
namespace {

constexpr Audience kPaddle = Audience::Paddle;

bool is_paddle(const Workload& work) { return work.framework() == Framework::Paddle; }
bool has_onednn_predictor(const Workload& work) { return is_paddle(work) && work.uses_onednn; }

/// A cache without a limit is never tried, since it grows with every new shape.
std::vector<int64_t> one_shape(const Workload& work) {
  return has_onednn_predictor(work) && work.has_varying_shapes ? std::vector<int64_t>{1}
                                                               : std::vector<int64_t>();
}

Instructions use_predictor(const Situation& situation) {
  const auto version = situation.facts.main_framework().version;
  return {"save the model, and run it in a predictor, which uses oneDNN.",
          {R"(paddle.jit.save(model, "model", [paddle.static.InputSpec.from_tensor(x)]))",
           fmt::format(R"(config = paddle.inference.Config("model.{}", "model.pdiparams"))",
                       version && version->major < 3 ? "pdmodel" : "json"),
           "predictor = paddle.inference.create_predictor(config)",
           "model = lambda x: predictor.run([x])[0]"},
          "x is an example of the input. Where a size varies, write None for it in an InputSpec."};
}

Instructions pad_width(const Situation& /*situation*/) {
  return {"pad the size that varies to at most ten values. For a width:",
          {"x = numpy.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % 64)])"},
          "Padding adds arithmetic, and changes the outputs of a model that pools over it."};
}

std::vector<Remedy> paddle_list() {
  using Kind = Change::Kind;
  return {
      {"paddle-predictor",
       {{kPaddle, Kind::RunAsGraph, [](const Situation& s) { return !s.change.is_training; },
         use_predictor},
        told(kPaddle, Kind::RunAsGraph,
             "opscope knows of none for training, since Paddle uses oneDNN only in a predictor.")}},
      {"paddle-pad-inputs", {{kPaddle, Kind::PadInputs, nullptr, pad_width}}},
      {"paddle-replace-op",
       {told(
           kPaddle, Kind::ReplaceLayoutBreaker,
           "the predictor runs that op without oneDNN. If config.set_mkldnn_op leaves it out, add "
           "it there. Otherwise it has no oneDNN kernel, so save the model with an op that has "
           "one, such as relu, leaky_relu, hardswish or gelu.")}},
      {"paddle-cache",
       {{kPaddle, Kind::SetShapeCache, nullptr, nullptr,
         "Each shape that it keeps takes memory, and each that it drops must be set up again."}},
       as_own_setting({.does = "set how many input shapes the predictor keeps",
                       .worth_trying = one_shape,
                       .worth_trying_for_memory = one_shape,
                       .most_amount = 4096})},
      {"paddle-onednn-on",
       {{kPaddle, Kind::TurnOnednnOn}},
       as_own_setting({.does = "turn oneDNN on",
                       .switching = Action::Switching::Exactly,
                       .worth_trying =
                           [](const Workload& w) {
                             return once_if(is_paddle(w) && !w.uses_onednn && !w.is_training);
                           }})},
      {"paddle-onednn-off",
       {},
       as_own_setting(
           {.does = "turn oneDNN off",
            .switching = Action::Switching::Exactly,
            .worth_trying = [](const Workload& w) { return once_if(has_onednn_predictor(w)); }})}};
}

}  // namespace

FrameworkRemedies paddle_remedies() {
  return {
      Framework::Paddle,
      kPaddle,
      paddle_list(),
      "paddle",
      false,
      {{"threads", "config.set_cpu_math_library_num_threads({amount})", {Change::Kind::SetThreads}},
       {"paddle-cache", "config.set_mkldnn_cache_capacity({amount})"},
       {"paddle-onednn-on", "config.enable_mkldnn()"},
       {"paddle-onednn-off", "config.disable_mkldnn()"},
       {"bf16",
        "config.enable_mkldnn_bfloat16()",
        {Change::Kind::RunInBf16},
        [](const Workload& w) { return once_if(w.uses_onednn && w.can_run_bf16()); }}},
      "Put it before paddle.inference.create_predictor(config).",
      true};
}

}  // namespace opscope::remedies
