#include "profiler/analysis/comparison/outputs.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <optional>
#include <set>

#include "traces/support/error.hpp"
#include "traces/support/input.hpp"
#include "traces/support/npy.hpp"

namespace opscope::comparison {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlike = 1;

std::set<fs::path> names_in(const fs::path& folder) {
  std::set<fs::path> names;
  std::error_code is_missing;
  for (const auto& entry : fs::directory_iterator(folder, is_missing))
    names.insert(entry.path().filename());
  return names;
}

double float_error(std::string_view reference, std::string_view other) {
  // A mask's huge values would make every other difference look small.
  constexpr float kMask = 1e30F;
  double difference = 0, largest = 0;
  for (size_t at = 0; at + sizeof(float) <= reference.size(); at += sizeof(float)) {
    float a = 0, b = 0;
    std::memcpy(&a, &reference[at], sizeof a);
    std::memcpy(&b, &other[at], sizeof b);
    if (std::abs(a) < kMask && std::abs(b) < kMask) {
      difference = std::max(difference, std::abs(double{a} - b));
      largest = std::max<double>(largest, std::abs(a));
    } else if (a != b && !(std::isnan(a) && std::isnan(b))) {
      return kUnlike;
    }
  }
  return difference == 0 ? 0 : largest > 0 ? difference / largest : kUnlike;
}

double tensor_error(const fs::path& reference, const fs::path& other) {
  const std::string first = Input(reference, Input::Encoding::Binary).read_all();
  const std::string second = Input(other, Input::Encoding::Binary).read_all();
  const NpyArray a = split_npy(first), b = split_npy(second);
  if (a.type != b.type || a.dims != b.dims || a.data.size() != b.data.size()) return kUnlike;
  return a.type == "<f4" ? float_error(a.data, b.data) : a.data == b.data ? 0 : kUnlike;
}

/// Empty if either side could not save its tensors.
std::optional<double> folder_error(const fs::path& reference, const fs::path& other) {
  if (!fs::exists(reference) || !fs::exists(other)) return std::nullopt;
  const auto names = names_in(reference);
  if (names != names_in(other)) return kUnlike;
  double error = 0;
  try {
    for (const fs::path& name : names)
      error = std::max(error, tensor_error(reference / name, other / name));
  } catch (const Error&) {
    return std::nullopt;
  }
  return error;
}

OutputCheck compare_model(const fs::path& reference, const fs::path& other, double tolerance) {
  using enum OutputCheck::Outcome;
  OutputCheck check;
  for (const fs::path& call : names_in(reference)) {
    const auto inputs = folder_error(reference / call / "inputs", other / call / "inputs");
    const auto outputs = folder_error(reference / call / "outputs", other / call / "outputs");
    if (!inputs || !outputs || names_in(reference / call / "outputs").empty()) continue;
    // A model can hold state, so calls after the runs have parted say nothing either.
    if (*inputs > tolerance) return check.outcome == NoOutputs ? OutputCheck{OtherInputs} : check;
    check.error = std::max(check.error, *outputs);
    check.outcome = check.error > tolerance ? Different : Same;
  }
  return check;
}

}  // namespace

OutputCheck compare_outputs(const std::string& reference, const std::string& other,
                            double tolerance) {
  using enum OutputCheck::Outcome;
  std::set<OutputCheck::Outcome> outcomes;
  double error = 0;
  for (const fs::path& model : names_in(reference)) {
    const fs::path own = reference / model;
    // A function that returns no tensor, such as one that loads weights, has nothing to check.
    if (std::ranges::all_of(names_in(own), [&](const fs::path& call) {
          return fs::exists(own / call / "outputs") && names_in(own / call / "outputs").empty();
        }))
      continue;
    const OutputCheck check = compare_model(own, other / model, tolerance);
    outcomes.insert(check.outcome);
    error = std::max(error, check.error);
  }
  for (const auto worst : {Different, OtherInputs, NoOutputs, Same}) {
    if (outcomes.contains(worst)) return {worst, error};
  }
  return {};
}

}  // namespace opscope::comparison
