#include <fmt/core.h>

#include "layouts/names.hpp"
#include "profiler/analysis/advice/rules.hpp"

namespace opscope::advice {
namespace {

std::optional<Finding> repacking(Inquiry& inquiry, Cause cause, std::string_view explanation,
                                 Fixes fixes) {
  const Conversion* costliest = nullptr;
  const auto& durations = inquiry.trace.events.duration_ms;
  const Claim claim = inquiry.take_conversions(
      [&](const Conversion& c) { return c.cause == cause; },
      [&](const Conversion& c) {
        if (costliest == nullptr || durations[c.event] > durations[costliest->event])
          costliest = &c;
      });
  if (costliest == nullptr) return std::nullopt;
  const auto [from, to] = shown_names(inquiry.trace, *costliest);
  fixes.general =
      "reorder the weights once, to the primitive descriptor's weights_desc(), and keep that copy.";
  fixes.runner = "run with\n  --weights cached";
  return Finding{
      claim.saving_ms, false, inquiry.where(claim),
      fmt::format("{}, such as {} to {}. {}", inquiry.how_many(claim.events, "weight reorder"),
                  from, to, explanation),
      std::move(fixes)};
}

}  // namespace

std::string pytorch_freezing(const Trace& trace, bool helps_in_pytorch_1) {
  const bool is_old = trace.environment.get("framework").starts_with("PyTorch 1.");
  if (is_old && helps_in_pytorch_1) {
    return "freeze the model for inference.\n  model = "
           "torch.jit.optimize_for_inference(torch.jit.script(model.eval()))";
  }
  if (is_old) return "move to PyTorch 2 and compile with freezing; PyTorch 1 has no fix for this.";
  return "compile the model with freezing, and call it under torch.no_grad().\n"
         "  import torch._inductor.config\n"
         "  torch._inductor.config.freezing = True\n"
         "  model = torch.compile(model.eval())";
}

std::optional<Finding> weights_reordered(Inquiry& inquiry) {
  return repacking(
      inquiry, Cause::Repacked,
      "Nothing in the trace trains these weights, so one packed copy would do.",
      {.pytorch = pytorch_freezing(inquiry.trace, true) +
                  "\nchannels_last does not remove these reorders.",
       .tensorflow =
           "for inference, make the Keras model's weights constants of a graph, which TensorFlow "
           "packs once.\n"
           "  trained = [v.numpy() for v in model.trainable_variables]\n"
           "  others = [v.numpy() for v in model.non_trainable_variables]\n"
           "  frozen = tf.function(lambda x: model.stateless_call(trained, others, x)[0])\n"
           "  outputs = frozen(x)"});
}

std::optional<Finding> weights_mispacked(Inquiry& inquiry) {
  return repacking(
      inquiry, Cause::Mispacked,
      "They were packed ahead of time, but for a different kernel than the one that runs.",
      {.pytorch =
           "to_mkldnn and optimize_for_inference pack without knowing the input. In their place, " +
           pytorch_freezing(inquiry.trace, false)});
}

}  // namespace opscope::advice
