#pragma once

#include <memory>

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Whole ops that have something in common, with all that runs in them.
struct EventSet {
  std::string description;  ///< "phase backward"
  std::vector<bool> has_event;
  std::vector<bool> has_lane;  ///< the steps of other lanes hold none of them
};

/// The part of a trace to count. An op is in or out as a whole, by its start.
struct Selection {
  struct StepRange {
    uint32_t first = 0, end = kNone;
  };
  struct TimeRange {
    int64_t start_ns = 0, end_ns = INT64_MAX;
    /// Picked on the timeline, which lays a log without timestamps end to end.
    bool is_from_timeline = false;
    bool operator==(const TimeRange&) const = default;
  };
  bool steady_only = false;
  std::optional<StepRange> steps;
  std::optional<TimeRange> time;
  std::shared_ptr<const EventSet> only;

  /// "all", "steady", "N" or "A:B", where either end may be left out.
  void parse_steps(std::string_view text);
  /// "A:B" from the first event, in ms unless followed by "s", "ms" or "us".
  void parse_time(std::string_view text);

  bool is_whole() const { return !steady_only && !steps && !time && !only; }
  /// Throws if the trace lacks the steps or the clock that this needs.
  void check(const Profile& profile) const;
  bool holds(const Step& step) const;
  bool holds(const Profile& profile, uint32_t event) const {
    return is_whole() || holds_in_part(profile, event);
  }
  /// "the whole trace", "steps 2 to 4"...
  std::string describe() const;

 private:
  static std::string describe_range(const TimeRange& range);
  bool holds_in_part(const Profile& profile, uint32_t event) const {
    if (only && !only->has_event[event]) return false;
    if (time) {
      const uint32_t op = profile.nesting.op(event);
      const int64_t start_ns = profile.trace.events.start_ns[op != kNone ? op : event];
      if (start_ns < time->start_ns || start_ns >= time->end_ns) return false;
    }
    if (!steady_only && !steps) return true;
    const Step* step = profile.steps.of(event);
    return step != nullptr && allows(*step);
  }
  bool allows(const Step& step) const {
    return (step.steady || !steady_only) &&
           (!steps || (step.index >= steps->first && step.index < steps->end));
  }
};

}  // namespace opscope
