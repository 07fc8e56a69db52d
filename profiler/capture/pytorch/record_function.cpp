#include "profiler/capture/pytorch/record_function.hpp"

#include <algorithm>
#include <cstring>

namespace opscope::capture::torch {
namespace {

/// at::StepCallbacks: the callbacks that are in force for one scope.
struct StepCallbacks {
  struct Pair {
    decltype(Callback::start) start;
    decltype(Callback::end) end;
  };
  const Pair* pairs;
  uint32_t size, capacity;
  std::array<Pair, 4> own_pairs;
  uint64_t thread;
  Scope scope;
  bool needs_inputs, needs_outputs, needs_ids;
};

/// std::variant<std::string_view, const FunctionSchema&>, holding the first.
struct NameOrSchema {
  std::string_view name;
  uint8_t index = 0;
};

constexpr std::string_view kProbeName = "opscope::layout_check";
constexpr int64_t kProbeNumber = 0x5CA1AB1E;
size_t probed_word = 0;
const char* (*name_of)(const void*) = nullptr;

NoContext on_probe_start(const void* function) {
  constexpr size_t kSearchedWords = 48;
  const auto* words = static_cast<const int64_t*>(function);
  for (size_t i = 0; name_of(function) == kProbeName && i < kSearchedWords; ++i) {
    // The inputs, a pointer and a count, are none here.
    if (words[i] == kProbeNumber && words[i + 1] == 0 && words[i + 2] == 0) probed_word = i;
  }
  return {};
}
void on_probe_end(const void* /*function*/, void* /*context*/) {}

bool is_understood(const Module& library, const Callback& probe) {
  const auto in_force = library.find<void(Padded<StepCallbacks> * result, Scope)>(
      "_ZN2at16getStepCallbacksENS_11RecordScopeE");
  return in_force != nullptr &&
         std::ranges::all_of(
             std::array{kFunction, kBackwardFunction, kTorchScript, kUserScope}, [&](Scope scope) {
               Padded<StepCallbacks> result;
               in_force(&result, scope);
               const StepCallbacks& found = result.known;
               if (found.scope != scope || found.size > found.capacity) return false;
               // With more callbacks than fit in place, which only another profiler causes, ours is
               // not sought.
               if (found.pairs != found.own_pairs.data())
                 return found.size > found.own_pairs.size();
               const auto last =
                   found.own_pairs.begin() + std::min<size_t>(found.size, found.own_pairs.size());
               const bool is_listed =
                   std::any_of(found.own_pairs.begin(), last, [&](const auto& pair) {
                     return pair.start == probe.start && pair.end == probe.end;
                   });
               const bool is_alone = is_listed && found.size == 1;
               return is_listed == probe.scopes[scope] &&
                      (!is_alone ||
                       (found.needs_inputs && !found.needs_outputs && found.needs_ids));
             });
}

/// Runs an empty function with a known number past the probe.
size_t find_number_word(const Module& library) {
  const auto construct =
      library.find<void(void*, Scope)>("_ZN2at14RecordFunctionC1ENS_11RecordScopeE");
  const auto destroy = library.find<void(void*)>("_ZN2at14RecordFunctionD1Ev");
  const auto old_begin =
      library.find<void(void*, const char*, int64_t)>("_ZN2at14RecordFunction6beforeEPKcl");
  const auto begin = library.find<void(void*, NameOrSchema, int64_t)>(
      "_ZN2at14RecordFunction6beforeESt7variantIJSt17basic_string_viewIcSt11char_traitsIcEESt17"
      "reference_wrapperIKN3c1014FunctionSchemaEEEEl");
  const bool has_cxx11_strings = library.find("_ZN2at11show_configB5cxx11Ev") != nullptr;
  if (!has_cxx11_strings || construct == nullptr || destroy == nullptr ||
      (begin == nullptr && old_begin == nullptr)) {
    return 0;
  }
  alignas(16) std::array<char, 4096> function{};
  construct(function.data(), kBackwardFunction);
  if (begin != nullptr) {
    begin(function.data(), {kProbeName}, kProbeNumber);
  } else {
    old_begin(function.data(), kProbeName.data(), kProbeNumber);
  }
  destroy(function.data());
  return probed_word;
}

}  // namespace

Layout check_layout(const Module& library) {
  const auto add =
      library.find<AddCallback>("_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
  const auto remove = library.find<void(uint64_t)>("_ZN2at14removeCallbackEm");
  name_of = library.find<const char*(const void*)>(kFunctionName);
  // This function came with the callback's present structure, in 1.12.
  const bool is_recent =
      library.find("_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE") != nullptr;
  if (add == nullptr || remove == nullptr || name_of == nullptr || !is_recent) return {};

  Callback probe{
      .start = on_probe_start, .end = on_probe_end, .needs_inputs = true, .needs_ids = true};
  probe.scopes[kBackwardFunction] = probe.scopes[kUserScope] = true;
  const uint64_t handle = add_callback(add, probe);
  Layout layout{.has_callbacks = is_understood(library, probe)};
  if (layout.has_callbacks) layout.number_word = find_number_word(library);
  remove(handle);
  return layout;
}

}  // namespace opscope::capture::torch
