// PyTorch's RecordFunction callbacks, reached through exported symbols so that one recorder serves
// every build. Their structure is not a stable ABI, so only versions known to match are used.

#include "profiler/capture/pytorch.hpp"

#include <atomic>
#include <cstdio>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/shared_onednn.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using spool::NoteKind;
using spool::SpanKind;

constexpr unsigned kNewestKnownMinor = 14;  // of PyTorch 2

/// Stands for an empty std::unique_ptr. The destructor makes it return through memory, as that
/// does.
struct NoContext {
  void* pointer = nullptr;
  ~NoContext() {}
};

enum Scope : uint8_t { kFunction = 0, kBackwardFunction = 1, kTorchScript = 2, kUserScope = 7 };

/// at::RecordFunctionCallback.
struct Callback {
  NoContext (*start)(const void* function);
  void (*end)(const void* function, void* context);
  double sampling_probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = false, needs_outputs = false, needs_ids = false;
};
static_assert(sizeof(Callback) == 40);

std::atomic<bool> attached{false};
const char* (*function_name)(const void* function) = nullptr;
bool (*in_parallel_region)() = nullptr;
uint64_t (*peek_sequence_number)() = nullptr;
bool has_cxx11_strings = false;

/// A node's number + 1, or 0. It has no exported getter, but it follows the variant that holds the
/// name, and that is found by the pointer to the name's characters.
uint64_t node_number(const void* function, const char* name) {
  constexpr size_t kFirstWord = 16;
  constexpr size_t kLastWord = 26;
  constexpr size_t kVariantWords = 5;
  const auto* words = static_cast<const uint64_t*>(function);
  for (size_t i = kFirstWord; has_cxx11_strings && i <= kLastWord; ++i) {
    if (words[i] == reinterpret_cast<uintptr_t>(name) && words[i + 1] == std::strlen(name)) {
      return words[i + kVariantWords] + 1;
    }
  }
  return 0;
}

template <SpanKind Kind>
NoContext on_start(const void* function) {
  Recorder* recorder = Recorder::current();
  // An op that a worker runs for another op is already inside that op's time.
  if (recorder != nullptr && (recorder->in_span() || !in_parallel_region())) {
    const char* name = function_name(function);
    recorder->begin(Kind, name, function,
                    Kind == SpanKind::TorchNode ? node_number(function, name) : 0);
  }
  return {};
}

void on_end(const void* function, void* /*context*/) {
  if (Recorder* recorder = Recorder::current()) recorder->end(function);
}

struct Version {
  unsigned major = 0, minor = 0;
};

/// Only 2.8 and later export their version. Debian puts it in the file's name.
Version version_of(const Module& torch) {
  if (auto* abi_version = torch.find<uint64_t()>("aoti_torch_abi_version")) {
    const uint64_t packed = abi_version();
    return {static_cast<unsigned>(packed >> 56U), static_cast<unsigned>(packed >> 48U & 0xFFU)};
  }
  Version version;
  if (const char* suffix = std::strstr(torch.path(), ".so.")) {
    std::sscanf(suffix, ".so.%u.%u", &version.major, &version.minor);
  }
  return version;
}

}  // namespace

void attach_to_pytorch() {
  constexpr const char* kAddCallback = "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE";
  if (attached || control() == nullptr) return;
  const ErrnoKeeper errno_keeper;
  const Module torch = Module::defining(kAddCallback);
  if (!torch || attached.exchange(true)) return;
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;

  const Version version = version_of(torch);
  std::array<char, 32> framework{"PyTorch"};
  if (version.major != 0) {
    std::snprintf(framework.data(), framework.size(), "PyTorch %u.%u", version.major,
                  version.minor);
  }
  recorder->note(NoteKind::Fact, "framework", framework.data());
  recorder->note_surroundings();

  function_name = torch.find<const char*(const void*)>("_ZNK2at14RecordFunction4nameEv");
  in_parallel_region = torch.find<bool()>("_ZN2at18in_parallel_regionEv");
  peek_sequence_number = torch.find<uint64_t()>("_ZN2at15sequence_number4peekEv");
  has_cxx11_strings = torch.find("_ZN2at11show_configB5cxx11Ev") != nullptr;
  // This function came with the callback's present structure.
  const bool too_old =
      torch.find("_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE") == nullptr;
  const bool too_new =
      version.major > 2 || (version.major == 2 && version.minor > kNewestKnownMinor);
  if (too_old || too_new || function_name == nullptr || in_parallel_region == nullptr) {
    std::array<char, 160> warning;
    std::snprintf(warning.data(), warning.size(),
                  "%s is outside the versions whose ops can be recorded (1.13 to 2.%u), so the "
                  "trace holds primitives only",
                  framework.data(), kNewestKnownMinor);
    recorder->note(NoteKind::Warning, "", warning.data());
    return;
  }

  const auto add = [&](NoContext (*start)(const void*), std::initializer_list<Scope> scopes) {
    Callback callback{start, on_end};
    for (const Scope scope : scopes) callback.scopes[scope] = true;
    torch.find<uint64_t(Callback)>(kAddCallback)(callback);
  };
  add(on_start<SpanKind::TorchFunction>, {kFunction});
  add(on_start<SpanKind::TorchNode>, {kBackwardFunction});
  add(on_start<SpanKind::TorchRange>, {kUserScope, kTorchScript});
}

uint32_t next_autograd_node() {
  return peek_sequence_number != nullptr ? static_cast<uint32_t>(peek_sequence_number()) : 0;
}

/// torch.backends.mkldnn.verbose() would otherwise switch a hidden oneDNN's log off behind us.
OPSCOPE_EXPORT int hook_torch_set_verbose(int level) __asm__(
    "_ZN5torch7verbose19_mkldnn_set_verboseEi");
int hook_torch_set_verbose(int level) {
  static Next<int(int)> next("_ZN5torch7verbose19_mkldnn_set_verboseEi");
  if (control() == nullptr) return next.get()(level);
  if (level < 0 || level > 2) return 0;
  set_program_level(level);
  return 1;
}

}  // namespace opscope::capture
