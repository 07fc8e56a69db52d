#include <algorithm>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

bool takes_post_ops(const Descriptor& d) {
  return d.is_convolution() || d.kind == PrimitiveKind::InnerProduct ||
         d.kind == PrimitiveKind::Matmul;
}

bool can_be_fused(const Descriptor& d) {
  const bool has_given_statistics =
      d.propagation == Propagation::ForwardInference || d.auxiliary.has_given_statistics;
  // A sum of 8-bit tensors adds what was rounded, and fusing it would give other results.
  const bool is_rounded =
      d.source() != nullptr && d.source()->type.is_any_of(DataType::S8, DataType::U8);
  return d.kind == PrimitiveKind::Eltwise || d.kind == PrimitiveKind::Sum ||
         (d.kind == PrimitiveKind::Binary && d.auxiliary.is_addition && !is_rounded) ||
         (d.kind == PrimitiveKind::BatchNormalization && has_given_statistics);
}

}  // namespace

std::optional<Finding> missed_fusion(Analysis& analysis) {
  const Trace& trace = analysis.trace;
  if (analysis.conversions.is_training) return std::nullopt;
  Claim claim;
  Ranking followers;
  bool normalizes = false;
  // Per thread, the primitive that what comes next could be fused into.
  std::vector<const Descriptor*> hosts(trace.threads.size(), nullptr);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Descriptor*& host = hosts[trace.events.thread[event]];
    const std::string* follower = nullptr;
    bool is_normalization = false;
    if (analysis.profile.nesting.op(event) == event && host != nullptr &&
        !analysis.reaches_onednn(event)) {
      const Label& op = trace.label(event);
      if (op.meaning.is_fusible) follower = &op.name;
      is_normalization = op.op_class() == OpClass::BatchNormalization;
    } else if (trace.events.kind[event] == EventKind::Execution &&
               !trace.descriptor(event).is_reorder) {
      const Descriptor& d = trace.descriptor(event);
      if (takes_post_ops(d) && d.destination() != nullptr) {
        host = &d;
        continue;
      }
      if (host != nullptr && can_be_fused(d) && d.source() != nullptr &&
          d.source()->dims == host->destination()->dims)
        follower = &d.kind.text;
      is_normalization = d.kind == PrimitiveKind::BatchNormalization;
    } else {
      continue;
    }
    if (follower == nullptr) {
      host = nullptr;
    } else if (analysis.take(claim, event)) {
      followers.add(*follower, trace.events.duration_ms[event]);
      normalizes |= is_normalization;
      claim.ms_by_layer[layer_kind(*host)] += trace.events.duration_ms[event];
    }
  }
  if (claim.events == 0) return std::nullopt;
  Change fusion = analysis.change_for(Change::Kind::Fuse, claim);
  fusion.folds_normalization = normalizes;
  return Finding{.saving_ms = claim.saving_ms,
                 .basis = kGross,
                 .where = analysis.where(claim),
                 .evidence = analysis.how_many(claim.events, "pass", "passes") +
                             " over a tensor right after a convolution or product (" +
                             followers.top().text() +
                             "), which that kernel could apply as it writes.",
                 .changes = {fusion},
                 .rows = ReportRows{.names = followers.top().names}};
}

}  // namespace opscope::advice
