#include "traces/steps/stages.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace opscope {
namespace {

using Neighbours = std::vector<std::optional<size_t>>;

/// For each of the model's calls, the nearest of the others on its thread, on either side, with no
/// call of the model between the two.
std::pair<Neighbours, Neighbours> neighbours(const Units& process, const CallPositions& model,
                                             const CallPositions& other) {
  struct Call {
    uint32_t thread = 0;
    size_t position = 0;
    std::optional<size_t> in_model;
  };
  std::vector<Call> calls;
  calls.reserve(model.size() + other.size());
  for (size_t i = 0; i < model.size(); ++i)
    calls.push_back({process.thread_at(model[i]), model[i], i});
  for (const size_t call : other) calls.push_back({process.thread_at(call), call, std::nullopt});
  std::ranges::sort(calls, {},
                    [](const Call& call) { return std::pair(call.thread, call.position); });

  Neighbours before(model.size()), after(model.size());
  for (size_t i = 1; i < calls.size(); ++i) {
    const Call &earlier = calls[i - 1], &later = calls[i];
    if (earlier.thread != later.thread) continue;
    if (later.in_model && !earlier.in_model) before[*later.in_model] = earlier.position;
    if (earlier.in_model && !later.in_model) after[*earlier.in_model] = later.position;
  }
  return {std::move(before), std::move(after)};
}

/// The other's call for each of the model's; nothing if the two do not take turns.
std::optional<Neighbours> calls_in_turn(const Units& process, const CallPositions& model,
                                        const CallPositions& other) {
  // Each stage may have been warmed up alone.
  constexpr double kNearlyAll = 0.8;
  const auto [before, after] = neighbours(process, model, other);
  // In a loop a stage lies on both sides of the model. Only the loop's end shows its place.
  const Neighbours& beside = after.back() ? after : before;
  const auto paired = std::ranges::count_if(beside, &std::optional<size_t>::has_value);
  if (static_cast<double>(paired) <
      kNearlyAll * static_cast<double>(std::max(model.size(), other.size())))
    return std::nullopt;
  return beside;
}

}  // namespace

bool take_turns(const Units& process, const CallPositions& model, const CallPositions& other) {
  return calls_in_turn(process, model, other).has_value();
}

Stages::Stages(CallPositions model_calls) : model(std::move(model_calls)), calls(model) {
  rounds.reserve(model.size());
  for (const size_t call : model) rounds.push_back({call, call});
}

void Stages::add_if_in_turn(const Units& process, const CallPositions& other) {
  const std::optional<Neighbours> beside = calls_in_turn(process, model, other);
  if (!beside) return;
  for (size_t i = 0; i < rounds.size(); ++i) {
    if (const std::optional<size_t> call = (*beside)[i]) {
      rounds[i] = {std::min(rounds[i].first, *call), std::max(rounds[i].last, *call)};
      calls.push_back(*call);
    }
  }
  std::ranges::sort(calls);
}

}  // namespace opscope
