// For a program that calls oneDNN itself. A framework's users cannot act on these.

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies {
namespace {

Instructions keep_packed_weights(const Situation& /*situation*/) {
  return {
      "reorder the weights once, to the primitive descriptor's weights_desc(), and keep that "
      "copy."};
}

}  // namespace

Catalogue own_code_remedies() {
  static constexpr Remedy kRemedies[]{
      {"keep-packed-weights", Change::Kind::PackWeightsOnce, keep_packed_weights},
      {"keep-packed-weights", Change::Kind::PackWeightsForTheRightKernel, keep_packed_weights},
      {"propagate-layouts", Change::Kind::KeepLayoutBetweenOps,
       [](const Situation&) {
         return Instructions{
             "create primitives with format_tag::any, pass each one's dst_desc() on to the next, "
             "and reorder only where descriptors differ."};
       }},
      {"move-op-onto-onednn", Change::Kind::ReplaceLayoutBreaker,
       [](const Situation&) {
         return Instructions{
             "run that op on oneDNN, created from its producer's dst_desc(), or fuse it as a "
             "post-op."};
       }},
      {"write-in-place", Change::Kind::WriteInPlace,
       [](const Situation&) {
         return Instructions{"have the producer write straight into the final buffer."};
       }},
      {"keep-cache", Change::Kind::StopEmptyingCache,
       [](const Situation&) {
         return Instructions{
             "do not empty the cache with dnnl_set_primitive_cache_capacity, and keep the thread "
             "count fixed."};
       }},
      {"keep-primitives", Change::Kind::KeepPrimitives,
       [](const Situation&) {
         return Instructions{"create each primitive once and keep the object."};
       }},
      {"leave-reference-kernel", Change::Kind::LeaveReferenceKernel,
       [](const Situation&) {
         return Instructions{
             "let the primitive choose its layouts (format_tag::any), use f32, or run an unusual "
             "post-op on its own. If it is new, report it to oneDNN."};
       },
       [](const Situation& s) { return !s.change.has_chosen_layouts; }},
      {"plain-weights", Change::Kind::GiveWeightsPlainLayout,
       [](const Situation&) {
         return Instructions{
             "describe the weights with the layout that the fast kernel was given, in place of "
             "format_tag::any, and report it to oneDNN."};
       }},
      {"report-to-onednn", Change::Kind::LeaveReferenceKernel,
       [](const Situation&) {
         return Instructions{
             "give the weights a plain layout in place of the one that oneDNN chose, use f32, or "
             "run an unusual post-op on its own. If it is new, report it to oneDNN."};
       },
       [](const Situation& s) { return s.change.has_chosen_layouts; }},
      {"post-ops", Change::Kind::Fuse,
       [](const Situation&) {
         return Instructions{
             "fold batch normalization into the weights, and add activations and sums with "
             "dnnl::post_ops."};
       }},
  };
  return {Framework::Other, "Your own code", kRemedies};
}

}  // namespace opscope::remedies
