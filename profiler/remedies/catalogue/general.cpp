// For any program whose framework has nothing better.

#include <fmt/core.h>

#include <cstdlib>

#include "profiler/remedies/catalogue/catalogue.hpp"

namespace opscope::remedies {
namespace {

constexpr std::string_view kJemalloc = "libjemalloc.so.2", kTcmalloc = "libtcmalloc_minimal.so.4";

/// For a server, a share of the CPUs for each caller. Otherwise half, since two hardware threads
/// share a core's vector units; or else the CPUs that stand idle.
std::vector<int64_t> other_thread_counts(const Workload& work) {
  const auto cpus = work.facts.cpus.only();
  if (!cpus || (!work.is_one_process && !work.callers)) return {};
  const int64_t threads = work.facts.threads.only().value_or(*cpus);
  std::vector<int64_t> counts{threads > 1 ? threads / 2 : *cpus};
  const int64_t share = std::max<int64_t>(*cpus / work.callers.value_or(1), 1);
  if (work.callers && share != counts[0]) counts.push_back(share);
  std::erase(counts, threads);
  return counts;
}

/// Where shapes vary, most of the cache is never used again.
std::vector<int64_t> smaller_caches(const Workload& work) {
  std::vector<int64_t> capacities{32, 128, 512};
  std::erase_if(capacities, [&](int64_t capacity) { return 2 * capacity > work.cache_misses; });
  return capacities;
}

Settings with_threads(int64_t amount) {
  const std::string count = std::to_string(amount);
  return {.variables = {{"OMP_NUM_THREADS", count},
                        {"MKL_NUM_THREADS", count},
                        {"TF_NUM_INTRAOP_THREADS", count}},
          .runner_option = "threads",
          .runner_value = count,
          .read_by = "tensorflow"};
}

bool has_own_pool(const Situation& s) {
  return s.facts.runtime == Runtime::Tbb || s.facts.runtime == Runtime::ThreadPool;
}

Instructions size_own_pool(const Situation& s) {
  return {s.facts.runtime == Runtime::Tbb
              ? fmt::format("this oneDNN runs on TBB, so keep a tbb::global_control alive whose "
                            "max_allowed_parallelism is {}.",
                            s.change.amount)
              : fmt::format("this oneDNN runs on the program's own thread pool, so set that pool's "
                            "size to {}.",
                            s.change.amount)};
}

std::vector<Remedy> general_actions() {
  using Kind = Change::Kind;
  using enum Audience;
  constexpr std::string_view kAndHalf =
      "Try half of that too, where cores have two hardware threads.";
  return {
      {"keep-pages",
       {{AnyProgram, Kind::KeepPages, nullptr, nullptr,
         "The process then stays at its peak size. Blocks over 32 MB still fault."}},
       Action{.does = "have malloc keep the memory that it frees",
              .settings =
                  [](int64_t) {
                    return Settings{{{"MALLOC_TRIM_THRESHOLD_", "1073741824"},
                                     {"MALLOC_MMAP_THRESHOLD_", "33554432"}}};
                  },
              .switching = Action::Switching::Roughly,
              .worth_trying =
                  [](const Workload&) {
                    return once_if(std::getenv("MALLOC_TRIM_THRESHOLD_") == nullptr);
                  },
              .slot = Action::Slot::Allocator}},
      {"tcmalloc",
       {},
       Action{.does = "allocate with tcmalloc",
              .settings = [](int64_t) { return Settings{.library = kTcmalloc}; },
              .worth_trying =
                  [](const Workload&) { return once_if(!installed_library(kTcmalloc).empty()); },
              .slot = Action::Slot::Allocator}},
      {"jemalloc",
       {},
       Action{.does = "allocate with jemalloc",
              .settings = [](int64_t) { return Settings{.library = kJemalloc}; },
              .worth_trying =
                  [](const Workload&) {
                    return once_if(installed_library(kTcmalloc).empty() &&
                                   !installed_library(kJemalloc).empty());
                  },
              .worth_trying_for_memory =
                  [](const Workload&) { return once_if(!installed_library(kJemalloc).empty()); },
              .slot = Action::Slot::Allocator}},
      {"threads",
       {{PyTorch, Kind::SetThreads, nullptr, nullptr, kAndHalf},
        {TensorFlow, Kind::SetThreads},
        {Runner, Kind::SetThreads},
        {AnyProgram, Kind::SetThreads, has_own_pool, size_own_pool, kAndHalf},
        {AnyProgram, Kind::SetThreads, nullptr, nullptr, kAndHalf}},
       Action{.does = "set the number of threads",
              .settings = with_threads,
              .frameworks = {"torch"},
              .switching = Action::Switching::Exactly,
              .worth_trying = other_thread_counts,
              .most_amount = 4096,
              .slot = Action::Slot::Threads}},
      {"passive-wait",
       {{AnyProgram, Kind::StopOpenMpSpinning, nullptr, nullptr,
         "Each op then has to wake them, so measure it."}},
       Action{.does = "let OpenMP's idle threads sleep",
              .settings = [](int64_t) { return Settings{{{"OMP_WAIT_POLICY", "passive"}}}; }}},
      {"cache-capacity",
       {{AnyProgram, Kind::RaiseCacheCapacity, nullptr, nullptr,
         "A larger cache takes more memory."},
        {AnyProgram, Kind::LowerCacheCapacity}},
       Action{.does = "set the capacity of the primitive cache",
              .settings =
                  [](int64_t amount) {
                    return Settings{{{"ONEDNN_PRIMITIVE_CACHE_CAPACITY", std::to_string(amount)}}};
                  },
              .worth_trying_for_memory = smaller_caches,
              .most_amount = INT32_MAX}},
      {"lift-isa-cap",
       {{AnyProgram, Kind::LiftIsaCap}},
       Action{.does = "let oneDNN use all that the processor has",
              .settings = [](int64_t) { return Settings{{{"ONEDNN_MAX_CPU_ISA", "DEFAULT"}}}; }}}};
}

}  // namespace

std::vector<Remedy> general_remedies() {
  using Kind = Change::Kind;
  using enum Audience;
  std::vector<Remedy> remedies{
      {"one-data-type",
       {told(AnyProgram, Kind::KeepOneDataType,
             "keep each run of ops in one data type, and convert only at its ends.")}},
      {"align-reordered-channels",
       {told(AnyProgram, Kind::AlignReorderedChannels,
             "their channels do not fill a block, so make the count a multiple of its size, or try "
             "a newer oneDNN.")}},
      {"skip-transpose",
       {told(AnyProgram, Kind::SkipTranspose,
             "give the matmul each matrix as it lies, described as ba or by its strides, and not a "
             "transposed copy. For a transposed result, swap the two inputs and transpose their "
             "descriptions.")}},
      {"f32", {told(AnyProgram, Kind::RunInF32, "run in f32 on this CPU.")}},
      {"align-channels",
       {told(AnyProgram, Kind::AlignChannels,
             "make the channel counts multiples of 8 (AVX2) or 16 (AVX-512), which changes the "
             "model: rounding down saves time, and rounding up is free. Or try channels-last, "
             "which does not pad.")}},
      {"threaded-build",
       {told(AnyProgram, Kind::UseThreadedBuild, "use a build of oneDNN with OpenMP or TBB.")}},
      {"restore-cache-capacity",
       {told(AnyProgram, Kind::RestoreCacheCapacity,
             "see whether ONEDNN_PRIMITIVE_CACHE_CAPACITY or a call of "
             "dnnl_set_primitive_cache_capacity lowers the capacity. If neither does, no capacity "
             "will help.")}},
      {"balance-ranks",
       {told(
           AnyProgram, Kind::BalanceRanks,
           "give every rank as much work, and as many CPUs. `opscope report --by rank,op` shows "
           "what the late one does more of; if it shows nothing, the delay is outside its ops.")}},
      {"raise-quota",
       {told(AnyProgram, Kind::RaiseCpuQuota,
             "raise the container's CPU limit to the number of busy threads.")}},
      {"profile-the-rest",
       {told(
           AnyProgram, Kind::LookOutsideOnednn,
           "opscope knows of none. In a recording with `--stacks --shapes`, `report --by "
           "function` names what runs between ops, and `--by op,inputs` gives each op's speed.")}},
      {"speed-up-functions",
       {told(AnyProgram, Kind::SpeedUpFunctions,
             "do that work once and keep its result, do it with tensors, or move it to another "
             "thread. `opscope report --by function` lists it all.")}},
      {"pad-to-longest",
       {told(AnyProgram, Kind::PadToLongest,
             "pad each batch only to its longest text. With a Hugging Face tokenizer, pass "
             "padding=True in place of padding=\"max_length\".")}},
      {"batch-by-length",
       {told(AnyProgram, Kind::BatchByLength,
             "sort the texts by length before they are cut into batches, or make the batches "
             "smaller.")}},
      {"fewer-pools",
       {told(AnyProgram, Kind::ShareCpus, "give each pool only its share of the CPUs.")}},
      {"one-blas-thread",
       {{AnyProgram, Kind::UseOneBlasThread, nullptr,
         [](const Situation&) {
           return Instructions{"keep the OpenBLAS in NumPy and SciPy to one thread.",
                               {"export OPENBLAS_NUM_THREADS=1"},
                               "Its own large products then get slower, so measure it."};
         }}}},
      {"set-up-once",
       {told(AnyProgram, Kind::SetUpModelOnce,
             "make each model once, when the program starts, and keep it for all requests.")}},
      {"stop-retracing",
       {told(AnyProgram, Kind::StopRetracing,
             "make the tf.function once, and pass it tensors in place of Python numbers. If their "
             "sizes vary, give it an input_signature with None for those sizes.")}},
      {"unpin-threads",
       {told(AnyProgram, Kind::UnpinThreads,
             "find what narrows the affinity, and remove it: taskset, a call of sched_setaffinity, "
             "or OMP_PROC_BIND, GOMP_CPU_AFFINITY or KMP_AFFINITY in a parent process, whose "
             "children inherit the one CPU of its main thread.")}},
      {"requests-side-by-side",
       {told(AnyProgram, Kind::RunRequestsSideBySide,
             "many such ops share out only their batch or their outer dimension, so give them a "
             "larger batch. Otherwise run one request on each core, with one thread each.")}},
      {"flush-to-zero",
       {told(AnyProgram, Kind::FlushDenormals,
             "set the weights below 1e-38 to zero, or turn on flush-to-zero and denormals-are-zero "
             "on every thread.")}},
      {"start-ahead",
       {told(AnyProgram, Kind::StartAhead,
             "keep the process running, and send it a request of each shape before the first real "
             "one. Keep a compiler's cache folder from run to run.")}},
      {"run-in-bf16",
       {told(AnyProgram, Kind::RunInBf16,
             "run these products in bf16. That changes the outputs, so check them.")}},
      {"report-to-onednn",
       {told(OwnCode, Kind::LeaveReferenceKernel,
             "give the weights a plain layout in place of the one that oneDNN chose, use f32, or "
             "run an unusual post-op on its own. If it is new, report it to oneDNN.",
             [](const Situation& s) { return s.change.has_chosen_layouts; }),
        told(AnyProgram, Kind::ReportSlowCreation,
             "oneDNN's time to generate a kernel can grow with its size, as with a very wide "
             "filter. Split or reshape that layer, or try a newer oneDNN, and report it to its "
             "maintainers."),
        told(AnyProgram, Kind::ReportSlowReorder,
             "opscope does not know why they are slow. Try a newer oneDNN, or report them to its "
             "maintainers."),
        told(AnyProgram, Kind::LeaveReferenceKernel,
             "oneDNN has no fast kernel for these layers as they are. Try f32 or a newer oneDNN, "
             "or report them to its maintainers.")}}};
  std::ranges::move(general_actions(), std::back_inserter(remedies));
  return remedies;
}

}  // namespace opscope::remedies
