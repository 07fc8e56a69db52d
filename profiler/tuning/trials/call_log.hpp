#pragma once

// What a run's Python leaves in its folder. Each process writes PID.calls, with a line of JSON for
// each outermost call of a model, and PID.values, with the rows that those calls took and gave.

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

namespace opscope::tuning {

/// Some rows of one tensor, in a file.
struct SavedRows {
  /// Real numbers are f32, and the others 64-bit integers. Labels are what some scores point to.
  /// Padding is real, and is held to a tolerance but not to a similarity.
  enum class Kind : uint8_t { Real, Whole, Labels, Padding };
  Kind kind = Kind::Real;
  std::vector<int64_t> shape;  ///< of the whole tensor
  size_t width = 1, offset = 0, bytes = 0;
};

struct SavedCall {
  std::string file;
  uint64_t digest = 0;                                    ///< of all the inputs
  std::optional<std::vector<SavedRows>> inputs, outputs;  ///< empty if they could not be seen
};

struct Call {
  std::string process;  ///< the same in every run: its rank, and its place among the forks
  std::string model;    ///< its class and its number
  int64_t index = 0;    ///< among that model's calls in that process
  int64_t thread = 0;
  size_t source = 0;  ///< tells apart processes of one name
  size_t way = 0, load = 0;
  /// On its thread's own clock, which stands still while opscope is at work.
  double start_ms = 0, end_ms = 0;
  double wall_ms = 0;      ///< its start, on a clock that all processes share
  double overhead_ms = 0;  ///< that the remedies have spent so far on what they do only once
  bool is_setup = false;
  std::set<std::string> acted;
  std::optional<SavedCall> saved;
};

struct CallLog {
  std::vector<Call> calls;  ///< each process's in order
  std::map<std::string, std::string> versions, reasons;
  std::map<std::string, std::map<std::string, double>> layer_errors;
  std::set<std::string> acted;  ///< anywhere in the run
  std::optional<size_t> last_turn;
};

CallLog read_call_log(const std::filesystem::path& folder);
/// The runner's .npy files, as one call. Its inputs are files or come from a seed.
CallLog read_runner_outputs(const std::filesystem::path& folder);

}  // namespace opscope::tuning
