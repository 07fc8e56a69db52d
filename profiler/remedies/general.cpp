// For any program whose framework has nothing better.

#include <fmt/core.h>

#include "profiler/remedies/automatic.hpp"

namespace opscope::remedies {
namespace {

Instructions preload(std::string_view library) {
  return {"start the program with another allocator.", {fmt::format("LD_PRELOAD={}", library)}};
}

Instructions set_threads(const Situation& s) {
  constexpr const char* kAndHalf = "Try half of that too, where cores have two hardware threads.";
  const int64_t count = s.change.amount;
  if (s.facts.runtime == Runtime::Tbb) {
    return {
        "this oneDNN runs on TBB, so keep this object alive while the model runs.",
        {fmt::format("tbb::global_control limit(tbb::global_control::max_allowed_parallelism, {});",
                     count)},
        kAndHalf};
  }
  if (s.facts.runtime == Runtime::ThreadPool) {
    return {
        fmt::format("this oneDNN runs on the program's own thread pool, so give that pool {} "
                    "thread(s). {}",
                    count, kAndHalf)};
  }
  return {"start the program with this.", {fmt::format("OMP_NUM_THREADS={}", count)}, kAndHalf};
}

}  // namespace

Catalogue general_remedies() {
  static constexpr Remedy kRemedies[]{
      {"one-data-type", Change::Kind::KeepOneDataType,
       [](const Situation&) {
         return Instructions{
             "keep each run of ops in one data type, and convert only at its ends."};
       }},
      {"align-reordered-channels", Change::Kind::AlignReorderedChannels,
       [](const Situation&) {
         return Instructions{
             "their channels do not fill a block, so make the count a multiple of its size, or try "
             "a newer oneDNN."};
       }},
      {"pad-inputs", Change::Kind::PadInputs,
       [](const Situation&) {
         return Instructions{"pad the inputs to a few sizes, or run each size once at start-up."};
       }},
      {"cache-capacity", Change::Kind::RaiseCacheCapacity,
       [](const Situation& s) {
         return Instructions{"raise the capacity, at some cost in memory.",
                             {fmt::format("ONEDNN_PRIMITIVE_CACHE_CAPACITY={}", s.change.amount)}};
       }},
      {"skip-transpose", Change::Kind::SkipTranspose,
       [](const Situation&) {
         return Instructions{
             "give the matmul each matrix as it lies, described as ba or by its strides, and not a "
             "transposed copy. For a transposed result, swap the two inputs and transpose their "
             "descriptions."};
       }},
      {"run-in-bf16", Change::Kind::RunInBf16,
       [](const Situation&) {
         return Instructions{
             "run these products in bf16.", {}, "That changes the outputs, so check them."};
       }},
      {"f32", Change::Kind::RunInF32,
       [](const Situation&) { return Instructions{"run in f32 on this CPU."}; }},
      {"align-channels", Change::Kind::AlignChannels,
       [](const Situation&) {
         return Instructions{
             "make the channel counts multiples of 8 (AVX2) or 16 (AVX-512), which changes the "
             "model: rounding down saves time, and rounding up is free. Or try channels-last, "
             "which does not pad."};
       }},
      {"threaded-build", Change::Kind::UseThreadedBuild,
       [](const Situation&) { return Instructions{"use a build of oneDNN with OpenMP or TBB."}; }},
      {"threads", Change::Kind::SetThreads, set_threads},
      {"bind-threads", Change::Kind::BindThreads,
       [](const Situation&) {
         return Instructions{"keep each thread on one core.",
                             {"OMP_PROC_BIND=true"},
                             "Two programs that are started this way share the first cores."};
       }},
      {"jemalloc", Change::Kind::UseOtherAllocator,
       [](const Situation&) { return preload(kJemalloc); }},
      {"tcmalloc", Change::Kind::UseOtherAllocator,
       [](const Situation&) { return preload(kTcmalloc); }},
      {"report-to-onednn", Change::Kind::ReportSlowReorder,
       [](const Situation&) {
         return Instructions{
             "opscope does not know why they are slow. Try a newer oneDNN, or report them to its "
             "maintainers."};
       }},
      {"report-to-onednn", Change::Kind::LeaveReferenceKernel,
       [](const Situation&) {
         return Instructions{
             "oneDNN has no fast kernel for these layers as they are. Try f32 or a newer oneDNN, "
             "or report them to its maintainers."};
       }},
      {"restore-cache-capacity", Change::Kind::RestoreCacheCapacity,
       [](const Situation&) {
         return Instructions{
             "see whether ONEDNN_PRIMITIVE_CACHE_CAPACITY or a call of "
             "dnnl_set_primitive_cache_capacity lowers the capacity. If neither does, no capacity "
             "will help."};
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
             "opscope knows of none. A sampling profiler, such as perf or py-spy, shows what runs "
             "there."};
       }},
  };
  return {Framework::Other, "Any program", kRemedies};
}

}  // namespace opscope::remedies
