#include "profiler/capture/usage.hpp"

#include <sys/resource.h>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

__attribute__((tls_model("initial-exec"))) thread_local int64_t thread_allocated_bytes = 0;

}  // namespace

UsageCounts UsageCounts::now() {
  // Of the whole process, since an op's worker threads take most of its faults.
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {usage.ru_minflt + usage.ru_majflt, thread_allocated_bytes};
}

UsageCounts UsageCounts::now_if_asked() {
  return recording_options().with_memory ? now() : UsageCounts();
}

UsageCounts UsageCounts::until_now() const {
  if (!is_measured()) return {};
  const UsageCounts end = now();
  return {end.page_faults - page_faults, end.allocated_bytes - allocated_bytes};
}

/// PyTorch, TensorFlow and oneDNN all get their tensors here, and little else does.
OPSCOPE_LIBC_HOOK(int hook_posix_memalign(void** memory, size_t alignment, size_t size),
                  "posix_memalign") {
  static Next<int(void**, size_t, size_t)> next("posix_memalign");
  thread_allocated_bytes += static_cast<int64_t>(size);
  return next.get()(memory, alignment, size);
}

}  // namespace opscope::capture
