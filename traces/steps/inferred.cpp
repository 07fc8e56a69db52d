// Steps found from the repetition in a trace. Each lane goes through three phases:
//
//   1. units.hpp       reduces it to the ops and primitives that every step must repeat;
//   2. loop.hpp        finds the pattern that those repeat;
//   3. boundaries.hpp  shares out what lies between the repeats.
//
// This file chooses the lanes: which processes run the model, and whether each has one loop or one
// for each thread.

#include <algorithm>

#include "traces/steps/boundaries.hpp"

namespace opscope {
namespace {

void cut_into_steps(Lane& lane, Loop& loop) {
  loop.join_blocks();
  loop.split_epochs();
  lane.cuts = step_boundaries(loop);
}

/// Whether a process's threads deserve a search each, given the loop found in all of them together.
bool may_loop_by_thread(const Loop& process) {
  const Units& units = process.units();
  const Trace& trace = units.trace();
  if (trace.threads.size() <= trace.processes.size()) return false;
  return process.coverage() < kGoodCoverage ||
         runs_side_by_side(
             trace, units.lane(), [&](uint32_t event) { return units.nesting().is_unit(event); });
}

/// Threads that each run the same loop, as in a server. None unless they explain the process.
std::vector<Lane> side_by_side_lanes(const Units& process, const Signatures& signatures) {
  std::vector<Lane> threads = lanes_by_thread(process.trace(), process.lane());
  size_t explained_keys = 0;
  size_t period = 0;
  for (Lane& thread : threads) {
    Loop loop(Units(process.trace(), process.nesting(), signatures, thread));
    if (loop.units().lacks_work_of(process)) continue;
    loop.find_in_order();
    if (loop.coverage() < kGoodCoverage) continue;
    if (period != 0 && loop.period() != period) return {};
    period = loop.period();
    explained_keys += loop.units().keys().size();
    cut_into_steps(thread, loop);
  }
  std::erase_if(threads, [](const Lane& lane) { return lane.cuts.empty(); });
  const bool explains_process = static_cast<double>(explained_keys) >=
                                kGoodCoverage * static_cast<double>(process.keys().size());
  return explains_process ? threads : std::vector<Lane>();
}

}  // namespace

InferredLanes inferred_lanes(const Trace& trace, const Nesting& nesting) {
  const Signatures signatures(trace);
  std::vector<Lane> processes = lanes_by_process(trace);
  std::vector<Loop> loops;
  loops.reserve(processes.size());
  size_t model_process = 0;
  for (size_t i = 0; i < processes.size(); ++i) {
    loops.emplace_back(Units(trace, nesting, signatures, processes[i]));
    if (loops[model_process].units().lacks_work_of(loops[i].units())) model_process = i;
  }

  std::vector<Lane> lanes;
  bool may_be_one_pass = false;
  for (size_t i = 0; i < processes.size(); ++i) {
    Loop& loop = loops[i];
    // A data loader's workers repeat themselves too, but they do not run the model.
    if (loop.units().lacks_work_of(loops[model_process].units())) continue;
    loop.find_in_order();
    if (may_loop_by_thread(loop)) {
      std::vector<Lane> threads = side_by_side_lanes(loop.units(), signatures);
      std::ranges::move(threads, std::back_inserter(lanes));
      if (!threads.empty()) continue;
    }
    loop.find_shuffled();
    if (!loop.is_convincing()) continue;
    if (loop.may_be_one_pass()) {
      may_be_one_pass = true;
      continue;
    }
    cut_into_steps(processes[i], loop);
    lanes.push_back(std::move(processes[i]));
  }
  return {std::move(lanes), may_be_one_pass};
}

}  // namespace opscope
