// For a program that calls oneDNN itself, and for any whose framework has nothing better.

#include <fmt/core.h>

#include "profiler/remedies/remedy.hpp"

namespace opscope::remedies {

Catalogue general_remedies() {
  static constexpr Remedy kRemedies[]{
      {"keep-packed-weights", Change::Kind::PackWeightsOnce,
       [](const Situation&) {
         return Instructions{
             "reorder the weights once, to the primitive descriptor's weights_desc(), and keep "
             "that copy."};
       }},
      {"keep-packed-weights", Change::Kind::PackWeightsForTheRightKernel,
       [](const Situation&) {
         return Instructions{
             "reorder the weights once, to the primitive descriptor's weights_desc(), and keep "
             "that copy."};
       }},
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
      {"one-data-type", Change::Kind::KeepOneDataType,
       [](const Situation&) {
         return Instructions{
             "keep each run of ops in one data type, and convert only at its ends."};
       }},
      {"align-reordered-channels", Change::Kind::AlignReorderedChannels,
       [](const Situation&) {
         return Instructions{
             "make the channel count a multiple of the block size, or try a newer oneDNN."};
       }},
      {"write-in-place", Change::Kind::WriteInPlace,
       [](const Situation&) {
         return Instructions{"have the producer write straight into the final buffer."};
       }},
      {"pad-inputs", Change::Kind::PadInputs,
       [](const Situation&) {
         return Instructions{"pad the inputs to a few sizes, or run each size once at start-up."};
       }},
      {"keep-cache", Change::Kind::StopEmptyingCache,
       [](const Situation&) {
         return Instructions{
             "do not empty the cache with dnnl_set_primitive_cache_capacity, and keep the thread "
             "count fixed."};
       }},
      {"cache-capacity", Change::Kind::RaiseCacheCapacity,
       [](const Situation& s) {
         return Instructions{
             "raise the capacity, at some cost in memory, and see that nothing empties the cache.",
             {fmt::format("ONEDNN_PRIMITIVE_CACHE_CAPACITY={}", s.change.amount)}};
       }},
      {"keep-primitives", Change::Kind::KeepPrimitives,
       [](const Situation&) {
         return Instructions{"create each primitive once and keep the object."};
       }},
      {"f32", Change::Kind::RunInF32,
       [](const Situation&) { return Instructions{"run in f32 on this CPU."}; }},
      {"leave-reference-kernel", Change::Kind::LeaveReferenceKernel,
       [](const Situation&) {
         return Instructions{
             "let the primitive choose its layouts (format_tag::any), use f32, or run an unusual "
             "post-op on its own. If it is new, report it to oneDNN."};
       }},
      {"align-channels", Change::Kind::AlignChannels,
       [](const Situation&) {
         return Instructions{
             "make the channel counts multiples of 8 (AVX2) or 16 (AVX-512), which changes the "
             "model: rounding down saves time, and rounding up is free. Or try channels-last, "
             "which does not pad."};
       }},
      {"post-ops", Change::Kind::Fuse,
       [](const Situation&) {
         return Instructions{
             "fold batch normalization into the weights, and add activations and sums with "
             "dnnl::post_ops."};
       }},
      {"threaded-build", Change::Kind::UseThreadedBuild,
       [](const Situation&) { return Instructions{"use a build of oneDNN with OpenMP or TBB."}; }},
      {"threads", Change::Kind::SetThreads,
       [](const Situation& s) {
         return Instructions{
             "start from this, and try half of it where cores have two hardware threads.",
             {fmt::format("OMP_NUM_THREADS={}", s.change.amount)}};
       }},
      {"keep-pages", Change::Kind::KeepPages,
       [](const Situation&) {
         return Instructions{
             "have malloc keep the memory that it frees, by starting the program with these.",
             {"MALLOC_TRIM_THRESHOLD_=1073741824 MALLOC_MMAP_THRESHOLD_=33554432"},
             "The process then stays at its peak size. Blocks over 32 MB still fault."};
       }},
      {"balance-ranks", Change::Kind::BalanceRanks,
       [](const Situation&) {
         return Instructions{
             "give every rank as much work, and as many CPUs. `opscope report --by rank,op` shows "
             "what the late one does more of; if it shows nothing, the delay is outside its ops."};
       }},
      {"lift-isa-cap", Change::Kind::LiftIsaCap,
       [](const Situation&) {
         return Instructions{"let oneDNN use all that the processor has.",
                             {"ONEDNN_MAX_CPU_ISA=DEFAULT"}};
       }},
      {"cache-capacity", Change::Kind::LowerCacheCapacity,
       [](const Situation& s) {
         return Instructions{"lower the capacity.",
                             {fmt::format("ONEDNN_PRIMITIVE_CACHE_CAPACITY={}", s.change.amount)}};
       }},
      {"raise-quota", Change::Kind::RaiseCpuQuota,
       [](const Situation&) {
         return Instructions{"raise the container's CPU limit to the number of busy threads."};
       }},
      {"profile-the-rest", Change::Kind::LookOutsideOnednn,
       [](const Situation&) {
         return Instructions{
             "profile those parts with the framework's own profiler, or with perf."};
       }},
  };
  return {Framework::Other, "Your own code", kRemedies};
}

}  // namespace opscope::remedies
