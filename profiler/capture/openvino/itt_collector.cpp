// OpenVINO's requests, nodes and primitives. Its CPU plugin marks them as ITT tasks, and loads the
// recorder as the collector of those.

#include "profiler/capture/openvino/itt_collector.hpp"

#include <atomic>
#include <cstdarg>
#include <cstdlib>
#include <new>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/onednn/static_onednn.hpp"
#include "profiler/capture/openvino/itt_abi.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using spool::SpanKind;

/// A node's task has its type, and holds a second that has its name.
enum Task : uint8_t { kIgnored, kRequest, kNodeType, kNodeName, kExecution };
constexpr std::array<std::string_view, 5> kDomainNames{"", "ov::phases::cpu::inference",
                                                       "ov::op::cpu::exec", "ov::op::cpu::details",
                                                       "dnnl::primitive::execute"};

constinit std::array<itt::Domain, kDomainNames.size()> domains{};
std::atomic<bool> is_collecting{false};

/// Real executions that are under way, by their description's address.
std::array<std::atomic<int>, 1024> running;

struct ThreadTasks {
  /// The names of the open nodes, of which a loop or a branch holds others.
  std::array<uint64_t, 16> node_names;
  size_t open_nodes;
  int64_t execution_start_ns;
  uint64_t description;  ///< 0 unless a real execution is open
  std::atomic<int>* counter;
};
__attribute__((tls_model("initial-exec"))) thread_local ThreadTasks tasks{};

void set_up(itt::Domain& domain, std::string_view name) {
  for (size_t task = kRequest; task < kDomainNames.size(); ++task) {
    if (name == kDomainNames[task]) domain.tag = static_cast<int>(task);
  }
  domain.is_on = domain.tag != kIgnored ? 1 : 0;
}

itt::Domain* create_domain(const char* name) {
  itt::Domain found{};
  set_up(found, name != nullptr ? name : "");
  return &domains[static_cast<size_t>(found.tag)];
}

/// A handle lives for ever, and the same text may be asked for again and again. Like ITT's own
/// code, this takes the heap.
itt::Text* create_text(const char* text) {
  static std::array<std::atomic<itt::Text*>, 4096> buckets;
  if (text == nullptr) return nullptr;
  size_t hash = 0;
  for (const char c : std::string_view(text)) hash = hash * 31 + static_cast<unsigned char>(c);
  std::atomic<itt::Text*>& bucket = buckets[hash % buckets.size()];
  for (itt::Text* known = bucket; known != nullptr; known = known->next) {
    if (std::strcmp(known->text, text) == 0) return known;
  }
  const ErrnoKeeper errno_keeper;
  const size_t size = std::strlen(text) + 1;
  auto* memory = static_cast<char*>(std::malloc(sizeof(itt::Text) + size));
  if (memory == nullptr) return nullptr;
  auto* handle = new (memory)
      itt::Text{.text = static_cast<char*>(std::memcpy(memory + sizeof(itt::Text), text, size)),
                .next = bucket};
  while (!bucket.compare_exchange_weak(handle->next, handle)) {
  }
  return handle;
}

uint64_t& open_node_name() {
  return tasks.node_names[(tasks.open_nodes - 1) % tasks.node_names.size()];
}

void begin_task(const itt::Domain* domain, itt::Id /*own*/, itt::Id /*parent*/,
                const itt::Text* text) {
  if (domain->tag == kExecution) return;
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;
  const std::string_view name = text != nullptr ? text->text : "(unnamed)";
  const void* key = &domains[static_cast<size_t>(domain->tag)];
  if (domain->tag == kRequest) {
    recorder->begin(SpanKind::Call, rest(name, name.rfind(':') + 1), key, 0, {Framework::OpenVino});
  } else if (domain->tag == kNodeType) {
    ++tasks.open_nodes;
    open_node_name() = 0;
    recorder->begin(SpanKind::Op, name, key, 0, {Framework::OpenVino});
  } else if (domain->tag == kNodeName && tasks.open_nodes > 0) {
    open_node_name() = recorder->intern(whole_characters(name, kLongestName));
  }
}

/// oneDNN describes an execution here, just before it starts. Each worker that takes a part of it
/// then repeats that.
void add_metadata(const itt::Domain* domain, const itt::Text* format, ...) {
  if (domain->tag != kExecution || format == nullptr || std::string_view(format->text) != "%s" ||
      !has_withheld_exec_lines() || tasks.description != 0)
    return;
  va_list arguments;
  va_start(arguments, format);
  const char* description = va_arg(arguments, const char*);
  va_end(arguments);
  std::atomic<int>& counter =
      running[reinterpret_cast<uintptr_t>(description) / 16 % running.size()];
  if (description == nullptr || (tasks.open_nodes == 0 && counter > 0)) return;
  if (Recorder* recorder = Recorder::current()) {
    ++*(tasks.counter = &counter);
    tasks.description = recorder->intern(description);
    tasks.execution_start_ns = now_ns();
  }
}

void end_task(const itt::Domain* domain) {
  Recorder* recorder = Recorder::if_started();
  if (recorder == nullptr) return;
  const void* key = &domains[static_cast<size_t>(domain->tag)];
  if (domain->tag == kRequest) {
    recorder->end(key);
  } else if (domain->tag == kNodeType && tasks.open_nodes > 0) {
    recorder->end(key, open_node_name());
    --tasks.open_nodes;
  } else if (domain->tag == kExecution && tasks.description != 0) {
    recorder->add_described_execution(tasks.description, tasks.execution_start_ns, now_ns());
    tasks.description = 0;
    --*tasks.counter;
  }
}

void* own_function(std::string_view name) {
  if (name == "__itt_domain_create") return reinterpret_cast<void*>(create_domain);
  if (name == "__itt_string_handle_create") return reinterpret_cast<void*>(create_text);
  if (name == "__itt_task_begin") return reinterpret_cast<void*>(begin_task);
  if (name == "__itt_task_end") return reinterpret_cast<void*>(end_task);
  if (name == "__itt_formatted_metadata_add") return reinterpret_cast<void*>(add_metadata);
  return nullptr;
}

}  // namespace

const char* itt_collector_for(const void* caller) {
  const ErrnoKeeper errno_keeper;
  if (control() == nullptr || real_getenv(kIttCollectorVariable) != nullptr) return nullptr;
  const Module module = Module::containing(caller);
  return module && std::strstr(module.path(), "openvino_intel_cpu_plugin") != nullptr
             ? Module::containing(&domains).path()
             : nullptr;
}

/// The library calls this once it has loaded its collector. It checks each pointer before a call.
OPSCOPE_EXPORT void hook_itt_api_init(itt::Library* library, int groups) __asm__("__itt_api_init");
void hook_itt_api_init(itt::Library* library, int /*groups*/) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr || library->major != itt::kKnownVersion) return;
  recorder->note(Framework::OpenVino);
  for (size_t task = 0; task < domains.size(); ++task) {
    domains[task].name = kDomainNames[task].data();
    set_up(domains[task], kDomainNames[task]);
  }
  for (const itt::Function* function = library->functions; function->name != nullptr; ++function) {
    void* own = own_function(function->name);
    *function->pointer = own != nullptr ? own : function->fallback;
  }
  for (itt::Domain* domain = library->domains; domain != nullptr; domain = domain->next)
    set_up(*domain, domain->name);
  is_collecting = true;
}

/// Without the tasks, Python marks the requests.
OPSCOPE_EXPORT int opscope_capture_has_itt() { return is_collecting ? 1 : 0; }

}  // namespace opscope::capture
