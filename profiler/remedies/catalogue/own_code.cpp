// For a program that calls oneDNN itself. A framework's users cannot act on these.

#include "profiler/remedies/catalogue/remedy.hpp"

namespace opscope::remedies {

std::vector<Remedy> own_code_remedies() {
  using Kind = Change::Kind;
  using enum Audience;
  constexpr std::string_view kPackOnce =
      "reorder the weights once, to the primitive descriptor's weights_desc(), and keep that copy.";
  return {
      {"keep-packed-weights",
       {told(OwnCode, Kind::PackWeightsOnce, kPackOnce),
        told(OwnCode, Kind::PackWeightsForTheRightKernel, kPackOnce)}},
      {"leave-reference-kernel",
       {told(OwnCode, Kind::LeaveReferenceKernel,
             "let the primitive choose its layouts (format_tag::any), use f32, or run an unusual "
             "post-op on its own. If it is new, report it to oneDNN.",
             [](const Situation& s) { return !s.change.has_chosen_layouts; })}},
      {"propagate-layouts",
       {told(OwnCode, Kind::KeepLayoutBetweenOps,
             "create primitives with format_tag::any, pass each one's dst_desc() on to the next, "
             "and reorder only where descriptors differ.")}},
      {"move-op-onto-onednn",
       {told(OwnCode, Kind::ReplaceLayoutBreaker,
             "run that op on oneDNN, created from its producer's dst_desc(), or fuse it as a "
             "post-op.")}},
      {"write-in-place",
       {told(OwnCode, Kind::WriteInPlace,
             "have the producer write straight into the final buffer.")}},
      {"keep-cache",
       {told(OwnCode, Kind::StopEmptyingCache,
             "do not empty the cache with dnnl_set_primitive_cache_capacity, and keep the thread "
             "count fixed.")}},
      {"keep-primitives",
       {told(OwnCode, Kind::KeepPrimitives, "create each primitive once and keep the object.")}},
      {"plain-weights",
       {told(OwnCode, Kind::GiveWeightsPlainLayout,
             "describe the weights with the layout that the fast kernel was given, in place of "
             "format_tag::any, and report it to oneDNN.")}},
      {"post-ops",
       {told(OwnCode, Kind::Fuse,
             "fold batch normalization into the weights, and add activations and sums with "
             "dnnl::post_ops.")}},
  };
}

}  // namespace opscope::remedies
