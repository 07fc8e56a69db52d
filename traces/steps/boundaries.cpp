#include "traces/steps/boundaries.hpp"

namespace opscope {
namespace {

/// The units [first, end), as a sample to find again elsewhere.
struct UnitRange {
  size_t first = 0, end = 0;
  bool empty() const { return first >= end; }
};

bool is_incidental(const Units& units, size_t unit) {
  return units.significance(unit) == Significance::Incidental;
}

bool is_reorder_unit(const Units& units, size_t unit) {
  return is_primitive(units.kind(unit)) && units.significance(unit) == Significance::Auxiliary;
}

bool have_same_name(const Units& units, size_t a, size_t b) {
  return units.signature(a, MatchLevel::Names) == units.signature(b, MatchLevel::Names);
}

struct ForwardMatch {
  size_t sample_end = 0, end = 0;
};

/// How far the units from `unit` on agree with the sample, passing over incidental ones.
ForwardMatch match_forward(const Units& units, UnitRange sample, size_t unit) {
  ForwardMatch match{sample.first, unit};
  while (!sample.empty() && unit < units.size()) {
    if (have_same_name(units, sample.first, unit) &&
        units.significance(sample.first) == units.significance(unit)) {
      // A creation belongs with what comes after it, so a match does not end on one.
      const bool is_creation = units.kind(sample.first) == EventKind::Creation;
      ++sample.first;
      ++unit;
      if (!is_creation) match = {sample.first, unit};
    } else if (is_incidental(units, sample.first)) {
      ++sample.first;
    } else if (is_incidental(units, unit)) {
      ++unit;
    } else {
      break;
    }
  }
  return match;
}

/// Where the end of `gap` starts to agree with the sample, passing over incidental units.
size_t match_backward(const Units& units, UnitRange sample, UnitRange gap) {
  for (; !gap.empty(); --gap.end) {
    const size_t unit = gap.end - 1;
    if (units.kind(unit) == EventKind::Creation) continue;
    if (!sample.empty() && is_incidental(units, unit)) continue;
    while (!sample.empty() && is_incidental(units, sample.end - 1)) --sample.end;
    if (sample.empty()) break;
    const size_t expected = --sample.end;
    // A different size can make a kernel ask for a different layout.
    const bool are_reorders = is_reorder_unit(units, unit) && is_reorder_unit(units, expected);
    if (!are_reorders && !have_same_name(units, unit, expected)) break;
  }
  return gap.end;
}

/// Where a step that begins with this unit begins: the ranges that open just before are its own.
/// Before the first unit only layers are, since another range may hold the whole loop.
size_t opening_position(const Units& units, size_t unit) {
  const std::vector<uint32_t>& events = units.lane().events;
  if (unit == units.size()) return events.size();
  size_t at = units.position(unit);
  while (at > 0 && units.nesting().parent(events[at]) == events[at - 1] &&
         (unit > 0 || units.trace().events.kind[events[at - 1]] == EventKind::Layer)) {
    --at;
  }
  return at;
}

}  // namespace

std::vector<Lane::Cut> step_boundaries(const Loop& loop) {
  const Units& units = loop.units();
  const size_t last = loop.repeats() - 1;
  const UnitRange last_gap{loop.end_unit(last - 1), loop.first_unit(last)};
  const size_t divide = match_forward(units, last_gap, loop.end_unit(last)).sample_end;
  const UnitRange tail{last_gap.first, divide};
  const UnitRange lead_in{divide, last_gap.end};

  require_memory_for_steps(loop.repeats());
  std::vector<size_t> first_units;
  first_units.reserve(loop.repeats());
  for (size_t i = 0; i <= last; ++i) {
    const UnitRange gap{i > 0 ? loop.end_unit(i - 1) : 0, loop.first_unit(i)};
    first_units.push_back(match_backward(units, lead_in, gap));
  }

  const auto start_ns = [&](size_t position) {
    return units.trace().events.start_ns[units.lane().events[position]];
  };
  std::vector<Lane::Cut> cuts;
  cuts.reserve(loop.repeats());
  for (size_t i = 0; i <= last; ++i) {
    const bool is_followed = loop.is_followed(i);
    const size_t first = opening_position(units, first_units[i]);
    const size_t end = opening_position(
        units, is_followed ? first_units[i + 1] : match_forward(units, tail, loop.end_unit(i)).end);
    const int64_t end_ns =
        is_followed ? start_ns(end) : last_end_ns(units.trace(), units.lane(), first, end);
    cuts.push_back({first, end, start_ns(first), end_ns, !is_followed});
  }
  return cuts;
}

}  // namespace opscope
