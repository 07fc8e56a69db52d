#pragma once

// Records a call into oneDNN, whether the hook was reached by the loader or by a patch.

#include "profiler/capture/onednn/abi.hpp"
#include "profiler/capture/onednn/diversion.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {

/// One copy of oneDNN's way to execute a primitive, and to look at its arguments.
struct Executor {
  dnnl::Execute* execute = nullptr;
  dnnl::GetDataHandle* get_data_handle = nullptr;
  dnnl::GetThreadPool* get_thread_pool = nullptr;
  bool may_return_early = false;

  dnnl::Status record(const void* primitive, void* stream, int count,
                      const dnnl::ExecArg* arguments) const;
};

/// A primitive that runs on a GPU or gets its sizes at run time is only described, and timed, by
/// its execution's line.
inline bool needs_exec_lines(std::string_view from_engine_on) {
  return !from_engine_on.starts_with("cpu") || from_engine_on.find('*') != std::string_view::npos;
}

/// Ukernels run once for each tile, so they are summed and get no event.
template <typename Call>
dnnl::Status record_ukernel(Call call) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr || LineCatcher::is_in_ukernel()) return call();
  const LineCatcher catcher(LineCatcher::Inside::Ukernel);
  const int64_t start_ns = now_ns();
  const dnnl::Status status = call();
  recorder->add_ukernel_call(now_ns() - start_ns);
  return status;
}

}  // namespace opscope::capture
