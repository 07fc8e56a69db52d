#include "profiler/capture/onednn/calls.hpp"

#include <algorithm>

#include "profiler/capture/event_clock.hpp"
#include "profiler/capture/modules.hpp"

namespace opscope::capture {
namespace {

using BufferWords = std::array<uint64_t, 32>;

/// 0 for arguments that carry no tensor from one primitive to the next.
uint64_t kept_argument(int argument) {
  constexpr int kSecondSource = 2;
  constexpr int kScratchpad = 80;
  constexpr int kFirstAttribute = 500;
  constexpr int kMultipleSources = 1024;
  constexpr int kScales = 4096;
  constexpr int kPostOpUnit = 16384;
  if (argument > kPostOpUnit)
    return argument % kPostOpUnit == kSecondSource ? spool::kPostOpArgument : 0;
  const bool is_attribute =
      (argument >= kFirstAttribute && argument < kMultipleSources) || argument >= kScales;
  return argument <= 0 || argument == kScratchpad || is_attribute ? 0
                                                                  : static_cast<uint64_t>(argument);
}

std::span<const uint64_t> read_buffers(const Executor& library,
                                       std::span<const dnnl::ExecArg> arguments,
                                       BufferWords& words) {
  size_t count = 0;
  for (const dnnl::ExecArg& argument : arguments) {
    const uint64_t number = kept_argument(argument.argument);
    void* address = nullptr;
    if (number == 0 || argument.memory == nullptr || count == words.size() ||
        library.get_data_handle(argument.memory, &address, 0) != dnnl::kSuccess ||
        address == nullptr) {
      continue;
    }
    words[count++] = number << spool::kAddressBits | (reinterpret_cast<uintptr_t>(address) &
                                                      ((uint64_t{1} << spool::kAddressBits) - 1));
  }
  return {words.data(), count};
}

/// A pool that cannot be asked is taken to be asynchronous, which costs times but invents none.
bool is_asynchronous(const Executor& library, void* stream) {
  constexpr size_t kGetFlags = 3;  // in the virtual table of dnnl's threadpool_iface
  constexpr uint64_t kAsynchronous = 1;
  if (library.get_thread_pool == nullptr) return true;
  void* pool = nullptr;
  if (library.get_thread_pool(stream, &pool) != dnnl::kSuccess || pool == nullptr) return false;
  using GetFlags = uint64_t (*)(const void*);
  return ((*static_cast<GetFlags**>(pool))[kGetFlags](pool) & kAsynchronous) != 0;
}

__attribute__((tls_model("initial-exec"))) thread_local bool has_executed = false;

/// Asked once a thread: a team's workers make their first call inside their region.
void note_parallel_region(Recorder& recorder) {
  has_executed = true;
  const Module openmp = Module::defining("omp_in_parallel");
  if (openmp && openmp.find<int()>("omp_in_parallel")() != 0)
    recorder.note(spool::NoteKind::Fact, "called_in_region", "yes");
}

}  // namespace

dnnl::Status Executor::record(const void* primitive, void* stream, int count,
                              const dnnl::ExecArg* arguments) const {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return execute(primitive, stream, count, arguments);
  const LineCatcher catcher(LineCatcher::Inside::Execution);
  const UsageCounts usage = UsageCounts::now_if_asked();
  const int64_t start_ns = event_ns();
  const dnnl::Status status = execute(primitive, stream, count, arguments);
  const int64_t end_ns = event_ns();
  if (status != dnnl::kSuccess) return status;
  if (!has_executed) note_parallel_region(*recorder);
  // Waiting for the pool would change the program's schedule, and deadlocks on a thread of its own.
  if (may_return_early && is_asynchronous(*this, stream)) {
    recorder->add_submission(primitive, start_ns);
    return status;
  }
  BufferWords words;
  const auto buffers =
      read_buffers(*this, {arguments, static_cast<size_t>(std::max(count, 0))}, words);
  recorder->add_usage(usage.until_now());
  // If oneDNN printed a line, our time includes the printing and its own does not.
  if (catcher.line.text != 0) {
    recorder->add_line(catcher.line, Recorder::WhilePaused::Drop, primitive, buffers);
  } else {
    recorder->add_execution(primitive, start_ns, end_ns, buffers);
  }
  return status;
}

}  // namespace opscope::capture
