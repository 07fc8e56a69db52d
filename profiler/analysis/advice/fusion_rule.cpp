#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/text.hpp"

namespace opscope::advice {
namespace {

bool takes_post_ops(const Descriptor& d) {
  return d.kind.ends_with("convolution") || d.kind == "inner_product" || d.kind == "matmul";
}

bool can_be_fused(const Descriptor& d) {
  const bool has_given_statistics =
      d.propagation == "forward_inference" || contains(d.auxiliary, "flags:G");
  return d.kind == "eltwise" || d.kind == "sum" ||
         (d.kind == "binary" && contains(d.auxiliary, "binary_add")) ||
         (d.kind == "batch_normalization" && has_given_statistics);
}

bool can_be_fused(std::string_view op) {
  if (op.ends_with('_')) op.remove_suffix(1);
  constexpr std::array kOps{"aten::batch_norm",  "aten::relu",       "aten::relu6",
                            "aten::hardtanh",    "aten::leaky_relu", "aten::hardswish",
                            "aten::hardsigmoid", "aten::silu",       "aten::gelu",
                            "aten::sigmoid",     "aten::tanh",       "aten::add"};
  return std::ranges::find(kOps, op) != kOps.end();
}

/// Whether an op runs no primitive, so that its own time is all that fusing it would save.
bool is_off_onednn(const Inquiry& inquiry, uint32_t op) {
  const Events& events = inquiry.trace.events;
  for (uint32_t event = op + 1; event < events.size() && events.start_ns[event] < events.end_ns(op);
       ++event) {
    if (is_primitive(events.kind[event]) && inquiry.profile.nesting.op(event) == op) return false;
  }
  return true;
}

}  // namespace

std::optional<Finding> missed_fusion(Inquiry& inquiry) {
  const Trace& trace = inquiry.trace;
  if (inquiry.conversions.is_training) return std::nullopt;
  Claim claim;
  Ranking followers;
  bool normalizes = false;
  // Per thread, the primitive that what comes next could be fused into.
  std::vector<const Descriptor*> hosts(trace.threads.size(), nullptr);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Descriptor*& host = hosts[trace.events.thread[event]];
    const std::string* follower = nullptr;
    if (inquiry.profile.nesting.op(event) == event && host != nullptr &&
        is_off_onednn(inquiry, event)) {
      if (can_be_fused(trace.label(event).name)) follower = &trace.label(event).name;
    } else if (trace.events.kind[event] == EventKind::Execution &&
               !trace.descriptor(event).is_reorder) {
      const Descriptor& d = trace.descriptor(event);
      if (takes_post_ops(d) && d.destination() != nullptr) {
        host = &d;
        continue;
      }
      if (host != nullptr && can_be_fused(d) && d.source() != nullptr &&
          d.source()->dims == host->destination()->dims)
        follower = &d.kind;
    } else {
      continue;
    }
    if (follower == nullptr) {
      host = nullptr;
    } else if (inquiry.take(claim, event)) {
      followers.add(*follower, trace.events.duration_ms[event]);
      normalizes |= contains(*follower, "batch_norm");
    }
  }
  if (claim.events == 0) return std::nullopt;
  return Finding{claim.saving_ms,
                 true,
                 inquiry.where(claim),
                 inquiry.how_many(claim.events, "pass", "passes") +
                     " over a tensor right after a convolution or product (" + followers.top() +
                     "), which that kernel could apply as it writes.",
                 {"fold batch normalization into the weights, and add activations and sums with "
                  "dnnl::post_ops.",
                  pytorch_freezing(trace, normalizes) +
                      (normalizes && trace.environment.get("framework").starts_with("PyTorch 1.")
                           ? "\nThat folds the normalizations; PyTorch 1 fuses little else."
                           : ""),
                  "", "run with\n  --fuse on"}};
}

}  // namespace opscope::advice
