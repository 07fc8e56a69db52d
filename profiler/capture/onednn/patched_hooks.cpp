// The hooks that are patched into a static oneDNN, 3.3 or later. A C++ function is found by its
// mangled name, which vouches for its parameters.

#include "profiler/capture/onednn/patched_hooks.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <utility>

#include "profiler/capture/onednn/calls.hpp"
#include "profiler/capture/onednn/user_verbosity.hpp"
#include "profiler/capture/patching/patching.hpp"

namespace opscope::capture {
namespace {

using patching::Outcome;
using spool::CacheVerdict;
using spool::CaptureMethod;

enum Symbol : uint8_t {
  kGetVerbose,
  kLoggedCreate,
  kLoggedExecute,
  kExecute,
  kDescribe,
  kLastRequired = kDescribe,
  kDescriptorOf,
  // These report a hit as a bool before 3.6, and as one of several states since.
  kOldCreate,
  kOldCreateReorder,
  kCreate,
  kCreateReorder,
  kGetDataHandle,
  kGetIndexedDataHandle,
  kGetThreadPool,
  kBrgemm,
  kBrgemmWithPostOps,
  kTransform,
  kSymbolCount
};
using Functions = std::array<patching::Function, kSymbolCount>;

constexpr Functions kWanted{{
    {"_ZN4dnnl4impl11get_verboseENS0_9verbose_t9flag_kindENS0_11component_t9flag_kindE"},
    {"_ZN4dnnl4impl16primitive_createEPP14dnnl_primitivePK19dnnl_primitive_descRKNS0_12cache_blob_"
     "tE"},
    {"_ZN4dnnl4impl17primitive_executeEPK14dnnl_primitiveRNS0_10exec_ctx_tE"},
    {"dnnl_primitive_execute"},
    {"_ZNK19dnnl_primitive_desc4infoEv"},
    {"_ZNK14dnnl_primitive2pdEv"},
    {"_ZNK19dnnl_primitive_desc22create_primitive_ifaceERSt4pairIP14dnnl_"
     "primitivebERKN4dnnl4impl12cache_blob_tE"},
    {"_ZNK4dnnl4impl30reorder_primitive_desc_iface_t22create_primitive_ifaceERSt4pairIP14dnnl_"
     "primitivebERKNS0_12cache_blob_tE"},
    {"_ZNK19dnnl_primitive_desc22create_primitive_ifaceERSt4pairIP14dnnl_"
     "primitiveN4dnnl4impl13cache_state_tEERKNS4_12cache_blob_tE"},
    {"_ZNK4dnnl4impl30reorder_primitive_desc_iface_t22create_primitive_ifaceERSt4pairIP14dnnl_"
     "primitiveNS0_13cache_state_tEERKNS0_12cache_blob_tE"},
    {"dnnl_memory_get_data_handle"},
    {"dnnl_memory_get_data_handle_v2"},
    {"dnnl_threadpool_interop_stream_get_threadpool"},
    {"_ZNK11dnnl_brgemm7executeEPKvS1_PKlPvS4_"},
    {"_ZNK11dnnl_brgemm7executeEPKvS1_PKlS1_PvS4_PK24dnnl_ukernel_attr_params"},
    {"_ZNK14dnnl_transform7executeEPKvPv"},
}};

/// oneDNN's verbose_t flags. Were they renumbered, lines would be printed, and none lost.
constexpr uint32_t kCreateProfile = 1U << 5U, kExecProfile = 1U << 7U;

/// std::pair<dnnl_primitive*, cache_state_t>. The state's first byte also serves for the bool.
struct Created {
  const void* primitive;
  uint8_t state;
};
using Create = dnnl::Status(const void* descriptor, Created& created, const void* blob);
using Word = const void*;

struct PatchedCopy {
  std::atomic<uintptr_t> module_begin;
  CaptureMethod method;
  Executor executor;
  uint32_t (*get_verbose)(uint32_t kind, uint32_t component);
  const void* (*descriptor_of)(const void* primitive);
  const char* (*describe)(const void* descriptor);
  std::array<Create*, 2> create;  ///< of any primitive, and of a reorder
  dnnl::Status (*brgemm)(Word, Word, Word, Word, Word, Word);
  dnnl::Status (*brgemm_with_post_ops)(Word, Word, Word, Word, Word, Word, Word, Word);
  dnnl::Status (*transform)(Word, Word, Word);
  /// A cache state's numbers, and a primitive's fields, were checked against this version's source.
  bool is_known_version;
  /// Until a creation has passed the hook, lines stay on. The first also brings oneDNN's header.
  std::atomic<bool> has_created;
  std::atomic<bool> keeps_exec_lines;
};
constexpr size_t kMostCopies = 4;
std::array<PatchedCopy, kMostCopies> copies;

/// oneDNN was told not to log the creation that this thread is about to make.
__attribute__((tls_model("initial-exec"))) thread_local bool creation_is_silenced = false;

uint32_t answer_verbose(const PatchedCopy& copy, uint32_t kind, uint32_t component) {
  const bool has_created = copy.has_created.load(std::memory_order_relaxed);
  if (kind == kCreateProfile) {
    creation_is_silenced = has_created && copy.is_known_version && !user_wants_creations();
    if (creation_is_silenced) return 0;
  } else if (kind == kExecProfile) {
    const bool is_timed_by_hook =
        LineCatcher::is_in_ukernel() || (LineCatcher::is_in_execution() && has_created &&
                                         !copy.keeps_exec_lines.load(std::memory_order_relaxed));
    if (is_timed_by_hook && !user_wants_executions()) return 0;
  }
  return copy.get_verbose(kind, component);
}

/// The primitive's own descriptor, whose text is kept with the cached primitive. The one that was
/// asked for would have to format it anew.
const void* own_descriptor(const PatchedCopy& copy, const void* primitive, const void* asked) {
  if (copy.descriptor_of != nullptr) return copy.descriptor_of(primitive);
  // The linker has dropped the getter. The field is the one that points to the same class of
  // object.
  constexpr size_t kFirstPointer = 1, kLastPointer = 4;
  const auto* fields = static_cast<const Word* const*>(primitive);
  for (size_t i = kFirstPointer; i <= kLastPointer; ++i) {
    const auto address = reinterpret_cast<uintptr_t>(fields[i]);
    if (address != 0 && address % alignof(Word) == 0 &&
        *fields[i] == *static_cast<const Word*>(asked))
      return fields[i];
  }
  return asked;
}

dnnl::Status record_creation(PatchedCopy& copy, Create* create, const void* descriptor,
                             Created& created, const void* blob) {
  const bool is_silenced = std::exchange(creation_is_silenced, false);
  const UsageCounts usage = UsageCounts::now_if_asked();
  const int64_t start_ns = now_ns();
  const dnnl::Status status = create(descriptor, created, blob);
  const int64_t end_ns = now_ns();
  Recorder* recorder = Recorder::current();
  if (status != dnnl::kSuccess || recorder == nullptr) return status;
  const std::string_view description =
      copy.describe(own_descriptor(copy, created.primitive, descriptor));
  if (is_silenced) recorder->add_usage(usage.until_now());
  // A creation that oneDNN logs is counted by its line, which lacks only the handle.
  recorder->add_creation(created.primitive, description, start_ns, end_ns,
                         is_silenced ? CacheVerdict{created.state} : CacheVerdict::DefinitionOnly);
  if (needs_exec_lines(description)) copy.keeps_exec_lines = true;
  copy.has_created.store(true, std::memory_order_relaxed);
  return status;
}

template <typename Function>
void bind(Function*& pointer, const patching::Function& found) {
  pointer = reinterpret_cast<Function*>(found.code);
}

template <typename Function, typename Hook>
patching::EntryPatch entry(const patching::Function& found, Function*& original, Hook hook) {
  return {found, reinterpret_cast<void*>(static_cast<Function*>(hook)),
          reinterpret_cast<void**>(&original)};
}

/// A hook gets no context, so each copy has hooks of its own.
template <size_t Slot>
Outcome apply_hooks(const Functions& found, patching::ApplyPatches* apply) {
  static constexpr PatchedCopy& copy = std::get<Slot>(copies);
  const bool is_old = found[kCreate].code == nullptr;
  const std::array entries{
      entry(found[kExecute], copy.executor.execute,
            [](auto... arguments) { return copy.executor.record(arguments...); }),
      entry(found[is_old ? kOldCreate : kCreate], copy.create[0],
            [](Word descriptor, Created& created, Word blob) {
              return record_creation(copy, copy.create[0], descriptor, created, blob);
            }),
      entry(found[is_old ? kOldCreateReorder : kCreateReorder], copy.create[1],
            [](Word descriptor, Created& created, Word blob) {
              return record_creation(copy, copy.create[1], descriptor, created, blob);
            }),
      entry(found[kBrgemm], copy.brgemm,
            [](auto... words) { return record_ukernel([&] { return copy.brgemm(words...); }); }),
      entry(found[kBrgemmWithPostOps], copy.brgemm_with_post_ops,
            [](auto... words) {
              return record_ukernel([&] { return copy.brgemm_with_post_ops(words...); });
            }),
      entry(found[kTransform], copy.transform, [](auto... words) {
        return record_ukernel([&] { return copy.transform(words...); });
      })};
  if (entries[1].function.code == nullptr || entries[2].function.code == nullptr)
    return Outcome::UnknownCode;

  // get_verbose is running now, and perhaps on other threads, so its callers are patched instead.
  const auto asking = [&](Symbol caller) {
    const auto hook =
        +[](uint32_t kind, uint32_t component) { return answer_verbose(copy, kind, component); };
    return patching::CallPatch{found[caller], found[kGetVerbose].code,
                               reinterpret_cast<void*>(hook), caller == kLoggedCreate};
  };
  const std::array calls{asking(kLoggedCreate), asking(kLoggedExecute), asking(kBrgemm),
                         asking(kBrgemmWithPostOps), asking(kTransform)};
  return apply(entries.data(), entries.size(), calls.data(), calls.size());
}

CaptureMethod method_after(Outcome outcome) {
  switch (outcome) {
    case Outcome::Done: return CaptureMethod::Patched;
    case Outcome::Stripped: return CaptureMethod::LogStripped;
    case Outcome::UnreadableFile:
    case Outcome::FileDiffers: return CaptureMethod::LogFileDiffers;
    case Outcome::NoMemoryNearby:
    case Outcome::NotWritable: return CaptureMethod::LogNotWritable;
    case Outcome::UnknownCode: break;
  }
  return CaptureMethod::LogUnknownCode;
}

CaptureMethod patch_copy(size_t slot, void* patcher, const Module& module,
                         const dnnl::Version* version) {
  const auto find =
      reinterpret_cast<patching::FindFunctions*>(dlsym(patcher, "opscope_find_functions"));
  const auto apply =
      reinterpret_cast<patching::ApplyPatches*>(dlsym(patcher, "opscope_apply_patches"));
  Functions found = kWanted;
  const char* path = *module.path() != '\0' ? module.path() : "/proc/self/exe";
  if (const Outcome outcome = find(path, module.bias(), found.data(), found.size());
      outcome != Outcome::Done) {
    return method_after(outcome);
  }
  if (found[kExecute].code == nullptr) return CaptureMethod::LogStripped;
  const auto& get_data_handle =
      found[found[kGetDataHandle].code != nullptr ? kGetDataHandle : kGetIndexedDataHandle];
  const bool is_complete = std::all_of(found.begin(), found.begin() + kLastRequired + 1,
                                       [](const auto& function) { return function.code; });
  if (!is_complete || get_data_handle.code == nullptr || version == nullptr ||
      version->cpu_runtime == dnnl::kSycl) {
    return CaptureMethod::LogUnknownCode;
  }
  PatchedCopy& copy = copies[slot];
  bind(copy.get_verbose, found[kGetVerbose]);
  bind(copy.descriptor_of, found[kDescriptorOf]);
  bind(copy.describe, found[kDescribe]);
  bind(copy.executor.get_data_handle, get_data_handle);
  bind(copy.executor.get_thread_pool, found[kGetThreadPool]);
  copy.executor.may_return_early = version->may_return_early();
  copy.is_known_version = !version->is_at_least(3, 15);
  if (!copy.is_known_version && copy.descriptor_of == nullptr) return CaptureMethod::LogUnknownCode;
  constexpr std::array<decltype(&apply_hooks<0>), kMostCopies> kAppliers{
      apply_hooks<0>, apply_hooks<1>, apply_hooks<2>, apply_hooks<3>};
  return method_after(kAppliers[slot](found, apply));
}

/// It lies beside the recorder's own file, which LD_PRELOAD may name through a link.
void* open_patcher() {
  constexpr std::string_view kName = "libopscope_patching.so";
  std::array<char, PATH_MAX + kName.size()> path{};
  const Module recorder = Module::containing(reinterpret_cast<const void*>(&open_patcher));
  if (realpath(recorder.path(), path.data()) == nullptr) return nullptr;
  std::memcpy(std::strrchr(path.data(), '/') + 1, kName.data(), kName.size() + 1);
  void* patcher = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  if (patcher == nullptr) dlerror();
  return patcher;
}

}  // namespace

CaptureMethod patch_onednn(const Module& module, const dnnl::Version* version) {
  if (!control()->with_patching) return CaptureMethod::LogAskedFor;
  for (size_t slot = 0; slot < kMostCopies; ++slot) {
    PatchedCopy& copy = copies[slot];
    uintptr_t owner = 0;
    if (!copy.module_begin.compare_exchange_strong(owner, module.begin())) {
      if (owner == module.begin()) return copy.method;
      continue;
    }
    void* patcher = open_patcher();
    if (patcher == nullptr) return copy.method = CaptureMethod::LogNoPatcher;
    copy.method = patch_copy(slot, patcher, module, version);
    dlclose(patcher);
    return copy.method;
  }
  return CaptureMethod::LogUnknownCode;
}

}  // namespace opscope::capture
