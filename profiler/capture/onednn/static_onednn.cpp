#include "profiler/capture/onednn/static_onednn.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "profiler/capture/onednn/abi.hpp"
#include "profiler/capture/onednn/patched_hooks.hpp"
#include "profiler/capture/onednn/user_verbosity.hpp"

namespace opscope::capture {
namespace {

std::atomic<bool> withholds_exec_lines{false};

bool is_commit_hash(std::string_view text) {
  constexpr size_t kHashLength = 40;
  return text == "N/A" || (text.size() == kHashLength &&
                           text.find_first_not_of("0123456789abcdef") == std::string_view::npos);
}

/// Finds what dnnl_version() returns, which a stripped library has no name for. It holds a pointer,
/// so it lies in the data that the loader relocates.
const dnnl::Version* find_version(const Module& module) {
  const std::span<const char> data = module.relocated_data();
  for (size_t at = 0; at + sizeof(dnnl::Version) <= data.size(); at += alignof(dnnl::Version)) {
    const auto* version = reinterpret_cast<const dnnl::Version*>(&data[at]);
    const auto within = [](int value, int least, int most) {
      return value >= least && value <= most;
    };
    if (within(version->major, 1, 9) && within(version->minor, 0, 99) &&
        within(version->patch, 0, 99) && version->cpu_runtime <= dnnl::kSycl &&
        is_commit_hash(module.constant_text_at(version->hash))) {
      return version;
    }
  }
  return nullptr;
}

/// The linker can fold the version into its one use, as in OpenVINO's wheel. The log's header still
/// needs the name of the library's runtime, and only releases before 3.6 spell its first field so.
bool bears_exec_lines(const Module& module, const dnnl::Version* version) {
  using namespace std::string_view_literals;
  if (version != nullptr) return !version->may_fail_with_exec_lines();
  return !module.has_in_constants("threadpool\0"sv) || module.has_in_constants("_verbose,info,");
}

}  // namespace

bool has_withheld_exec_lines() { return withholds_exec_lines; }

const char* attach_to_static_onednn(const Module& module, Recorder& recorder) {
  const dnnl::Version* version = find_version(module);
  const spool::CaptureMethod method = patch_onednn(module, version);
  recorder.note(method);
  if (version != nullptr) note_library_version(version->major, version->minor);
  if (!user_wants_executions() && !bears_exec_lines(module, version)) {
    recorder.note(spool::Shortfall::ExecLinesFail);
    withholds_exec_lines = true;
    return log_setting(LogLines::Creations);
  }
  return log_setting(method == spool::CaptureMethod::Patched ? LogLines::All
                                                             : LogLines::AllButUkernels);
}

}  // namespace opscope::capture
