// The functions of libc through which oneDNN reads its verbose setting and prints its log.

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <utility>

#include "profiler/capture/annotations.hpp"
#include "profiler/capture/onednn/diversion.hpp"
#include "profiler/capture/onednn/shared_onednn.hpp"
#include "profiler/capture/onednn/static_onednn.hpp"
#include "profiler/capture/onednn/user_verbosity.hpp"
#include "profiler/capture/openvino/itt_collector.hpp"
#include "profiler/capture/pytorch/callbacks.hpp"
#include "profiler/capture/support.hpp"

extern "C" int __vprintf_chk(int flag, const char* format, va_list arguments);

namespace opscope::capture {
namespace {

/// Tells a copy of oneDNN from a program that reads the same variable. Large modules are taken on
/// trust, since searching them would page them in.
bool holds_onednn(const Module& module) {
  constexpr uintptr_t kLargestSearched = uintptr_t{8} << 20U;
  return module.end() - module.begin() > kLargestSearched ||
         module.has_in_constants("primitive,implementation") || module.has_in_constants("ref:any");
}

/// Switches the log on for the copy of oneDNN that asks. It is done here rather than through the
/// environment, which a child without the recorder would inherit, and then print the log.
const char* verbose_setting(std::string_view name, const void* caller) {
  const ErrnoKeeper errno_keeper;
  const Module module = Module::containing(caller);
  if (control() == nullptr || !module) return nullptr;
  attach_to_pytorch();
  // Releases that read the older names take one character.
  const bool takes_flags = name == "ONEDNN_VERBOSE";
  if (SharedOnednn* library = SharedOnednn::in_module(module)) {
    return library->verbose_setting(takes_flags);
  }
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr || !holds_onednn(module)) return nullptr;
  watch_module(module);
  if (std::strstr(module.path(), "tensorflow") != nullptr) recorder->note(Framework::TensorFlow);
  if (std::strstr(module.path(), "openvino") != nullptr) recorder->note(Framework::OpenVino);
  recorder->note_surroundings();
  return takes_flags ? attach_to_static_onednn(module, *recorder) : "2";
}

bool is_diverted(const void* caller, const char* format, va_list arguments) {
  va_list copy;
  va_copy(copy, arguments);
  const bool diverted = divert_printf(caller, format, copy);
  va_end(copy);
  return diverted;
}

/// The variable that this thread's last getenv got our answer for, if it can be copied on.
__attribute__((tls_model("initial-exec"))) thread_local const char* answered_for_onednn = nullptr;

bool is_loaded = false;

__attribute__((constructor)) void on_load() {
  is_loaded = true;
  control();
}

}  // namespace

char* real_getenv(const char* name) {
  const size_t length = std::strlen(name);
  if (environ == nullptr || length == 0) return nullptr;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
      return *entry + length + 1;
    }
  }
  return nullptr;
}

OPSCOPE_LIBC_HOOK(const char* hook_getenv(const char* name), "getenv") {
  const std::string_view key = name;
  answered_for_onednn = nullptr;
  if (key == "ONEDNN_VERBOSE" || key == "DNNL_VERBOSE" || key == "MKLDNN_VERBOSE") {
    if (const char* setting = verbose_setting(key, __builtin_return_address(0))) {
      if (key == "MKLDNN_VERBOSE") answered_for_onednn = "MKLDNN_VERBOSE";
      return setting;
    }
  } else if (key == kIttCollectorVariable) {
    if (const char* collector = itt_collector_for(__builtin_return_address(0))) return collector;
  } else if (key == OPSCOPE_API_KEY) {
    return reinterpret_cast<const char*>(annotation_api());
  } else if (key.starts_with("TORCH_") || key.starts_with("PYTORCH_") || key.starts_with("ATEN_")) {
    // PyTorch reads these as it loads, whether or not it will ever call oneDNN.
    attach_to_pytorch();
  }
  // An allocator may ask before dlsym is safe to call.
  static Next<char*(const char*)> next("getenv");
  return is_loaded ? next.get()(name) : real_getenv(name);
}

/// PyTorch copies MKLDNN_VERBOSE to its newer name. It must copy the user's value, not our answer,
/// which every child would then inherit.
OPSCOPE_LIBC_HOOK(int hook_setenv(const char* name, const char* value, int overwrite), "setenv") {
  static Next<int(const char*, const char*, int)> next("setenv");
  const char* copied = std::exchange(answered_for_onednn, nullptr);
  if (copied != nullptr && name != nullptr && std::string_view(name).ends_with("_VERBOSE")) {
    value = real_getenv(copied);
    if (value == nullptr) return 0;
  }
  return next.get()(name, value, overwrite);
}

OPSCOPE_LIBC_HOOK(int hook_printf(const char* format, ...), "printf") {
  va_list arguments;
  va_start(arguments, format);
  const bool diverted = is_diverted(__builtin_return_address(0), format, arguments);
  const int length = diverted ? 0 : std::vprintf(format, arguments);
  va_end(arguments);
  return length;
}

OPSCOPE_LIBC_HOOK(int hook_printf_chk(int flag, const char* format, ...), "__printf_chk") {
  va_list arguments;
  va_start(arguments, format);
  const bool diverted = is_diverted(__builtin_return_address(0), format, arguments);
  const int length = diverted ? 0 : __vprintf_chk(flag, format, arguments);
  va_end(arguments);
  return length;
}

OPSCOPE_LIBC_HOOK(int hook_puts(const char* text), "puts") {
  static Next<int(const char*)> next("puts");
  return divert_puts(__builtin_return_address(0), text) ? 1 : next.get()(text);
}

OPSCOPE_LIBC_HOOK(int hook_fflush(FILE* stream), "fflush") {
  static Next<int(FILE*)> next("fflush");
  if (take_pending_flush() && (stream == stdout || stream == nullptr)) return 0;
  return next.get()(stream);
}

/// AddressSanitizer refuses to start behind a preloaded library unless it is told this.
OPSCOPE_LIBC_HOOK(const char* hook_asan_default_options(), "__asan_default_options") {
  return "verify_asan_link_order=0";
}

}  // namespace opscope::capture
