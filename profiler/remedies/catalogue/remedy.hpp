#pragma once

// The record of one remedy: what it changes for whom, its words, and how opscope applies it.

#include <span>

#include "profiler/remedies/catalogue/workload.hpp"
#include "traces/model/change.hpp"

namespace opscope::remedies {

/// What a person is told to do.
struct Instructions {
  std::string text;
  std::vector<std::string> code;  ///< lines to paste
  std::string remark;             ///< follows the code
};

/// The change that is wanted, and the run that it is wanted in.
struct Situation {
  const Change& change;
  const Facts& facts;
};

enum class Audience : uint8_t {
  PyTorch,
  TensorFlow,
  Runner,
  Paddle,
  OnnxRuntime,
  OpenVino,
  OwnCode,    ///< a program that calls oneDNN itself
  AnyProgram  ///< where its framework has nothing better
};

/// One change that a remedy makes.
struct Use {
  Audience audience;
  Change::Kind change;
  /// Null if it suits every program of its audience.
  bool (*applies)(const Situation&) = nullptr;
  /// Without these or a text, the words are those of the remedy's action.
  Instructions (*words)(const Situation&) = nullptr;
  std::string_view remark, text;
};

/// A use whose words are only these sentences.
inline Use told(Audience audience, Change::Kind change, std::string_view text,
                bool (*applies)(const Situation&) = nullptr) {
  return {audience, change, applies, nullptr, {}, text};
}

enum class RemedyClass : uint8_t {
  Guarded,      ///< any program gives its own results, to rounding
  Approximate,  ///< to a similarity that the user chose
  Assuming      ///< only if the program holds to something that opscope cannot watch
};

/// What a program is started with.
struct Settings {
  std::map<std::string, std::string> variables;
  std::string_view library;  ///< to preload
  /// For `opscope run`: an option, and its value or nothing to take it away.
  std::string_view runner_option;
  std::string runner_value;
  /// A Python module that reads the variables as it is imported, and never again.
  std::string_view read_by;
};

/// How opscope applies a remedy to a program that is not edited.
struct Action {
  enum class Scope : uint8_t {
    Process,
    Calls,  ///< in the program's Python, where it acts on the calls that it finds safe
    Runner
  };
  /// Remedies in one slot are alternatives. Of two that are as fast, the earlier is kept.
  enum class Slot : uint8_t {
    Own,
    Products,
    Convolutions,
    Allocator,
    RunnerLayout,
    Threads,
    Streams
  };
  /// Whether its module can turn it on and off in a program that is running.
  enum class Switching : uint8_t { Never, Exactly, Roughly };

  std::string_view does;  ///< as an order: "pack the weights once"
  Scope scope = Scope::Process;
  RemedyClass remedy_class = RemedyClass::Guarded;
  std::string_view assumption;
  Settings (*settings)(int64_t amount) = nullptr;
  /// Its module in remedies/python is installed once the program imports one of these.
  std::vector<std::string_view> frameworks;
  Switching switching = Switching::Never;
  /// The amounts to try where no finding asks for it, or {0} if it takes none.
  std::vector<int64_t> (*worth_trying)(const Workload&) = nullptr;
  std::vector<int64_t> (*worth_trying_for_memory)(const Workload&) = nullptr;
  int64_t most_amount = 0;  ///< in a file of remedies; 0 if it takes none
  Slot slot = Slot::Own;
  std::string_view needs;  ///< a remedy without which it may find nothing to act on
  bool compiles = false, may_meet_a_tolerance = false;
};

struct Remedy {
  std::string_view id;
  std::vector<Use> uses;
  std::optional<Action> action;  ///< empty if only a person can do it
};

/// For a remedy that is nothing but a framework's own setting.
inline Action as_own_setting(Action action) {
  action.scope = Action::Scope::Calls;
  return action;
}

/// A remedy with its parameters.
struct Choice {
  std::string id;
  /// As a Change's. For an approximate remedy that is being tuned, how many times stricter than the
  /// similarity each layer is held.
  int64_t amount = 0;
  std::vector<std::string> exact_layers;  ///< that an approximate remedy leaves alone
  auto operator<=>(const Choice&) const = default;
};
using Choices = std::vector<Choice>;

inline std::vector<int64_t> once_if(bool is_worth_it) {
  return is_worth_it ? std::vector<int64_t>{0} : std::vector<int64_t>();
}

/// How a framework that compiles its model takes a remedy: by a line of Python, just before that.
struct OwnSetting {
  std::string_view id;
  /// It is both printed and run, with the remedy's amount for `{amount}`. Without one, the
  /// framework's module in remedies/python does the work.
  std::string_view line;
  std::vector<Change::Kind> changes;
  /// In place of the action's own.
  std::vector<int64_t> (*worth_trying)(const Workload&) = nullptr;
};

/// All that one framework's file holds.
struct FrameworkRemedies {
  Framework framework;
  Audience audience;
  std::vector<Remedy> remedies;
  std::string_view module;         ///< that Python imports it by
  bool is_common_in_logs = false;  ///< so that a bare log, which names none, gets its fixes too
  std::vector<OwnSetting> settings;
  std::string_view place;            ///< where a setting's line goes, in a sentence
  bool can_switch_settings = false;  ///< in a program that is running
};

FrameworkRemedies pytorch_remedies(), tensorflow_remedies(), runner_remedies(), paddle_remedies(),
    onnxruntime_remedies(), openvino_remedies();
std::vector<Remedy> own_code_remedies(), general_remedies();

}  // namespace opscope::remedies
