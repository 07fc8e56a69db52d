// PyTorch's RecordFunction callbacks, reached through exported symbols so that one recorder serves
// every build.

#include "profiler/capture/pytorch/callbacks.hpp"

#include <atomic>
#include <cstdio>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/onednn/shared_onednn.hpp"
#include "profiler/capture/python_source.hpp"
#include "profiler/capture/pytorch/inputs.hpp"
#include "profiler/capture/pytorch/record_function.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using spool::NoteKind;
using spool::SpanKind;
using namespace torch;

std::atomic<bool> attached{false};
const char* (*function_name)(const void* function) = nullptr;
bool (*in_parallel_region)() = nullptr;
uint64_t (*peek_sequence_number)() = nullptr;
Layout layout;

const uint64_t* from_number_on(const void* function) {
  return static_cast<const uint64_t*>(function) + layout.number_word;
}

void begin_with_details(Recorder& recorder, const void* function, std::string_view name) {
  const spool::Control& options = recording_options();
  InputList inputs;
  if (options.with_shapes && layout.number_word != 0 && can_read_tensors()) {
    const uint64_t* words = from_number_on(function);
    read_inputs(name, {reinterpret_cast<const Argument*>(words[1]), words[2]}, inputs);
  } else if (static std::atomic_flag warned; options.with_shapes && !warned.test_and_set()) {
    recorder.note(NoteKind::Warning, "",
                  "--shapes: this PyTorch does not lay out its tensors as opscope expects, so no "
                  "inputs were recorded");
  }
  SourceText source;
  const bool wants_source = options.with_source && !recorder.in_op();
  recorder.begin(SpanKind::TorchFunction, name, function, 0,
                 {Framework::PyTorch, inputs.bytes(),
                  wants_source ? calling_python_line(source) : std::string_view()});
}

template <SpanKind Kind>
NoContext on_start(const void* function) {
  Recorder* recorder = Recorder::current();
  // An op that a worker runs for another op is already inside that op's time.
  if (recorder == nullptr || (!recorder->in_span() && in_parallel_region())) return {};
  const std::string_view name = function_name(function);
  const spool::Control& options = recording_options();
  if (Kind == SpanKind::TorchFunction && (options.with_shapes || options.with_source) &&
      names_operator(name)) {
    begin_with_details(*recorder, function, name);
  } else {
    const bool has_number = Kind == SpanKind::TorchNode && layout.number_word != 0;
    recorder->begin(Kind, name, function, has_number ? *from_number_on(function) + 1 : 0,
                    {Framework::PyTorch});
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
Version version_of(const Module& library) {
  if (auto* abi_version = library.find<uint64_t()>("aoti_torch_abi_version")) {
    const uint64_t packed = abi_version();
    return {static_cast<unsigned>(packed >> 56U), static_cast<unsigned>(packed >> 48U & 0xFFU)};
  }
  Version version;
  if (const char* suffix = std::strstr(library.path(), ".so.")) {
    std::sscanf(suffix, ".so.%u.%u", &version.major, &version.minor);
  }
  return version;
}

}  // namespace

void attach_to_pytorch() {
  constexpr const char* kAddCallback = "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE";
  if (attached || control() == nullptr) return;
  const ErrnoKeeper errno_keeper;
  const Module library = Module::defining(kAddCallback);
  if (!library || attached.exchange(true)) return;
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;

  const Version version = version_of(library);
  std::array<char, 32> framework{"PyTorch"};
  if (version.major != 0) {
    std::snprintf(framework.data(), framework.size(), "PyTorch %u.%u", version.major,
                  version.minor);
  }
  recorder->note(NoteKind::Fact, "framework", framework.data());
  recorder->note_surroundings();

  function_name = library.find<const char*(const void*)>(kFunctionName);
  in_parallel_region = library.find<bool()>("_ZN2at18in_parallel_regionEv");
  peek_sequence_number = library.find<uint64_t()>("_ZN2at15sequence_number4peekEv");
  layout = check_layout(library);
  if (!layout.has_callbacks || in_parallel_region == nullptr) {
    std::array<char, 256> warning;
    std::snprintf(warning.data(), warning.size(),
                  "%s does not lay out its op callbacks as opscope expects, so the trace has "
                  "primitives but no op names. PyTorch 1.13 to 2.16 are known to work; a newer "
                  "opscope may know this one",
                  framework.data());
    recorder->note(NoteKind::Warning, "", warning.data());
    return;
  }

  const auto add = [&](NoContext (*start)(const void*), std::initializer_list<Scope> scopes) {
    Callback callback{start, on_end};
    callback.needs_inputs = control()->with_shapes && *scopes.begin() == kFunction;
    for (const Scope scope : scopes) callback.scopes[scope] = true;
    add_callback(library.find<AddCallback>(kAddCallback), callback);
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
