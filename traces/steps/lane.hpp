#pragma once

#include <functional>

#include "traces/model/nesting.hpp"

namespace opscope {

/// The events of one process or thread, in order, and how they divide into steps. Where steps
/// overlap, it holds the events of one step after those of another.
struct Lane {
  struct Cut {
    size_t first = 0, end = 0;  ///< positions in `events`
    int64_t start_ns = 0, end_ns = 0;
    bool open_ended = false;
  };
  std::vector<uint32_t> events;
  std::vector<Cut> cuts;
  bool has_bare_calls = false;
};

/// Throws if so many steps, and their analysis, would not fit in memory.
void require_memory_for_steps(size_t count);

std::vector<Lane> lanes_by_process(const Trace& trace);
std::vector<Lane> lanes_by_thread(const Trace& trace, const Lane& process);
/// Whether chosen events of different threads often run at the same time.
bool runs_side_by_side(const Trace& trace, const Lane& process,
                       const std::function<bool(uint32_t event)>& is_chosen);
/// When the last op or primitive in [first, end) ends.
int64_t last_end_ns(const Trace& trace, const Lane& lane, size_t first, size_t end);

/// Each returns the lanes that have steps.
std::vector<Lane> marked_lanes(const Trace& trace, const Nesting& nesting,
                               const std::string& step_op);
/// `kind` is Call for the runs of a graph, Layer for the calls of a module, or Range for whole
/// generations.
std::vector<Lane> called_lanes(const Trace& trace, const Nesting& nesting, EventKind kind);
struct InferredLanes {
  std::vector<Lane> lanes;
  bool may_be_one_pass = false;  ///< so that what repeats was not taken for steps
};
InferredLanes inferred_lanes(const Trace& trace, const Nesting& nesting);

}  // namespace opscope
