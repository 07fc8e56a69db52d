#pragma once

// The remedies that opscope can apply by itself, without an edit to the program.

#include "profiler/remedies/remedy.hpp"
#include "traces/model/trace.hpp"

namespace opscope::remedies {

constexpr std::string_view kJemalloc = "libjemalloc.so.2", kTcmalloc = "libtcmalloc_minimal.so.4";
constexpr std::string_view kInferenceMode = "inference-mode";

/// What a run did, as far as the choice of remedies depends on it.
struct Workload {
  /// The trace's ops must have been classified.
  explicit Workload(const Trace& trace);

  Facts facts;
  LayerKind main_convolution = LayerKind::Unknown;  ///< the kind that oneDNN spent most time in
  bool uses_onednn = false, is_training = false, is_one_process = true;
  bool has_convolutions = false, has_batch_norm = false, has_products = false;
};

/// What starts a program with a remedy.
struct Activation {
  std::map<std::string, std::string> variables;
  std::string_view library;  ///< to preload
  /// For `opscope run`: an option, and its value or nothing to take it away.
  std::string_view runner_option;
  std::string runner_value;
};

struct Automatic {
  enum class Scope : uint8_t {
    Process,
    /// In the program's Python, where it acts on the calls that it finds safe.
    Calls,
    /// Likewise, but only on calls that record no gradients.
    InferenceCalls,
    Runner
  };

  std::string_view id;
  Scope scope = Scope::Process;
  Activation (*activation)(int64_t amount) = nullptr;
  /// The amount to try where no finding asks for it. Empty, or null, if it is not worth a try.
  std::optional<int64_t> (*guess)(const Workload&) = nullptr;
  int64_t most_amount = 0;    ///< 0 if it takes none
  std::string_view replaces;  ///< a remedy that it makes moot
  bool compiles = false, lowers_precision = false;

  bool acts_on_calls() const { return scope == Scope::Calls || scope == Scope::InferenceCalls; }
};

/// Those that help most often come first.
std::span<const Automatic> automatic_remedies();
/// Null if there is none with that id.
const Automatic* find_automatic(std::string_view id);

/// Orders them so that their permanent fixes can be pasted one below the other.
void sort_for_pasting(std::vector<Choice>& choices);

/// Where a library is installed; empty if it is not.
std::string installed_library(std::string_view name);

}  // namespace opscope::remedies
