#include "profiler/capture/onednn/shared_onednn.hpp"

#include <pthread.h>

#include <array>
#include <utility>

#include "profiler/capture/onednn/diversion.hpp"
#include "profiler/capture/onednn/user_verbosity.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

std::array<SharedOnednn, 16> copies;
std::atomic<size_t> copy_count{0};
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;

struct Lock {
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_mutex_unlock(&mutex); }
};

SharedOnednn* known_copy(const void* address) {
  const size_t count = copy_count.load(std::memory_order_acquire);
  for (size_t i = 0; i < count; ++i) {
    if (copies[i].module.contains(address)) return &copies[i];
  }
  return nullptr;
}

/// Another preloaded library's hook on the same function keeps its place in the chain.
template <typename Function>
Function* route(const Module& module, const char* symbol) {
  void* next = next_definition(symbol);
  const bool is_another_hook =
      next != nullptr && Module::containing(next).find("dnnl_version") == nullptr;
  return is_another_hook ? reinterpret_cast<Function*>(next) : module.find<Function>(symbol);
}

}  // namespace

SharedOnednn* SharedOnednn::owner_of(const void* object) {
  if (object == nullptr) return nullptr;
  // These objects have virtual destructors, so their first word points into their library.
  const void* vtable = *static_cast<const void* const*>(object);
  if (SharedOnednn* copy = known_copy(vtable)) return copy;
  const ErrnoKeeper errno_keeper;
  if (SharedOnednn* copy = in_module(Module::containing(vtable))) return copy;
  return in_module(Module::defining("dnnl_version"));
}

SharedOnednn* SharedOnednn::in_module(const Module& module) {
  const void* version = module.find("dnnl_version");
  if (version == nullptr) return nullptr;
  if (SharedOnednn* copy = known_copy(version)) return copy;
  // Binding takes the loader's lock, which must not be done under ours.
  SharedOnednn bound;
  if (!bound.bind(module)) return nullptr;
  pthread_once(&fork_handler_once, [] {
    pthread_atfork(nullptr, nullptr, [] { pthread_mutex_init(&mutex, nullptr); });
  });
  const Lock lock;
  if (SharedOnednn* copy = known_copy(version)) return copy;
  const size_t slot = copy_count;
  if (slot == copies.size()) return nullptr;
  copies[slot] = bound;
  copy_count.store(slot + 1, std::memory_order_release);
  return &copies[slot];
}

bool SharedOnednn::bind(const Module& candidate) {
  module = candidate;
  create = route<dnnl::Create>(module, "dnnl_primitive_create");
  create_from_blob = route<dnnl::CreateFromBlob>(module, "dnnl_primitive_create_from_cache_blob");
  executor.execute = route<dnnl::Execute>(module, "dnnl_primitive_execute");
  executor.get_data_handle = module.find<dnnl::GetDataHandle>("dnnl_memory_get_data_handle");
  executor.get_thread_pool =
      module.find<dnnl::GetThreadPool>("dnnl_threadpool_interop_stream_get_threadpool");
  set_verbose_ = module.find<dnnl::SetVerbose>("dnnl_set_verbose");
  if (create == nullptr || executor.execute == nullptr) return false;
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return true;
  const dnnl::Version& version = *module.find<const dnnl::Version*()>("dnnl_version")();
  has_flags_ = version.is_at_least(3, 2);
  executor.may_return_early = version.may_return_early();
  exec_lines_fail_ = version.may_fail_with_exec_lines();
  note_library_version(version.major, version.minor);
  exec_lines_ = user_wants_executions() || version.cpu_runtime == dnnl::kSycl;
  watch_module(module);
  recorder->note_surroundings();
  return true;
}

const char* SharedOnednn::verbose_setting(bool takes_flags) {
  const Lock lock;
  // An older copy reads the variable only if no hooked creation has set its level first.
  if (!has_flags_ || !takes_flags) {
    exec_lines_ = true;
    return "2";
  }
  return log_setting(exec_lines_ ? LogLines::All : LogLines::Creations);
}

void SharedOnednn::use_exec_lines() {
  const Lock lock;
  if (exec_lines_ || set_verbose_ == nullptr) return;
  if (exec_lines_fail_ && !user_wants_executions()) {
    if (std::exchange(warned_, true)) return;
    if (Recorder* recorder = Recorder::current()) recorder->note(spool::Shortfall::ExecLinesFail);
    return;
  }
  exec_lines_ = true;
  set_verbose_(2);
}

void SharedOnednn::note_method(spool::CaptureMethod method) {
  bool& noted = noted_[method == spool::CaptureMethod::Interposed ? 0 : 1];
  if (__atomic_load_n(&noted, __ATOMIC_RELAXED) ||
      __atomic_exchange_n(&noted, true, __ATOMIC_RELAXED))
    return;
  if (Recorder* recorder = Recorder::current()) recorder->note(method);
}

void SharedOnednn::before_creation() {
  if (has_flags_ || set_verbose_ == nullptr) return;
  const Lock lock;
  if (creating_++ == 0) set_verbose_(2);
}

void SharedOnednn::after_creation() {
  if (has_flags_ || set_verbose_ == nullptr) return;
  const Lock lock;
  if (--creating_ == 0 && !exec_lines_) set_verbose_(0);
}

void set_program_level(int level) {
  set_user_level(level);
  for (size_t i = 0; level > 0 && i < copy_count; ++i) copies[i].use_exec_lines();
}

bool is_shared_onednn(const void* caller) { return known_copy(caller) != nullptr; }

void note_unhooked_creation(const void* caller) {
  if (SharedOnednn* copy = known_copy(caller)) {
    copy->note_method(spool::CaptureMethod::LogBypassed);
    copy->use_exec_lines();
  }
}

}  // namespace opscope::capture
