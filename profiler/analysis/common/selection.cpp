#include "profiler/analysis/common/selection.hpp"

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::optional<int64_t> parse_instant_ns(std::string_view text, int64_t if_empty) {
  if (text.empty()) return if_empty;
  double scale = 1;
  if (text.ends_with("ms") || text.ends_with("us")) {
    scale = text.ends_with("us") ? 1e-3 : 1;
    text.remove_suffix(2);
  } else if (text.ends_with('s')) {
    scale = 1e3;
    text.remove_suffix(1);
  }
  const auto number = parse_number(text);
  if (!number || *number < 0) return std::nullopt;
  return to_ns(std::min(*number * scale, 1e12));
}

}  // namespace

void Selection::parse_steps(std::string_view text) {
  steady_only = text == "steady";
  if (steady_only || text == "all") return;
  const auto ends = split(text, ':');
  const auto number = [](std::string_view end, int64_t if_empty) {
    return end.empty() ? if_empty : std::min<int64_t>(parse_integer(end).value_or(-1), kNone - 1);
  };
  const int64_t first = text.empty() ? -1 : number(ends[0], 0);
  const int64_t end = ends.size() == 1 ? first + 1 : number(ends[1], kNone);
  if (ends.size() > 2 || first < 0 || end <= first) {
    throw Error(
        "--steps takes 'steady', 'all', N, or A:B with A below B (from 0, B excluded), not '{}'",
        text);
  }
  steps = {static_cast<uint32_t>(first), static_cast<uint32_t>(end)};
}

void Selection::parse_time(std::string_view text) {
  const auto ends = split(text, ':');
  const auto start_ns = parse_instant_ns(ends.front(), 0);
  const auto end_ns = parse_instant_ns(ends.back(), INT64_MAX);
  if (ends.size() != 2 || !start_ns || !end_ns || *end_ns <= *start_ns) {
    throw Error("--time takes A:B with A below B, in ms or with a unit (100:250, 1.5s:), not '{}'",
                text);
  }
  time = {*start_ns, *end_ns};
}

void Selection::check(const Profile& profile) const {
  const uint32_t count = profile.steps.count();
  if (time && !time->is_from_timeline && !profile.trace.has_clock) {
    throw Error("--time needs timestamps, and this log has none (set ONEDNN_VERBOSE_TIMESTAMP=1)");
  }
  if ((steady_only || steps) && count == 0) {
    throw Error("--steps: no steps were marked and nothing repeats; name one with --step-op");
  }
  if (steady_only && profile.steps.steady_count() == 0) {
    throw Error("--steps steady: the trace has {}, all warm-up; --warmup 0 counts every step",
                counted(count, "step"));
  }
  if (steps && steps->first >= count) {
    throw Error("--steps: the trace has {}, numbered from 0", counted(count, "step"));
  }
}

bool Selection::holds(const Step& step) const {
  return allows(step) && (!only || only->has_lane[step.lane]) &&
         (!time || (step.start_ns >= time->start_ns && step.end_ns <= time->end_ns));
}

std::string Selection::describe_range(const TimeRange& range) {
  constexpr int kMostDecimals = 6;
  const double start_ms = to_ms(range.start_ns), end_ms = to_ms(range.end_ns);
  if (range.end_ns == INT64_MAX) return format_duration(start_ms) + " to the end";
  if (end_ms - start_ms > end_ms / 10)
    return format_duration(start_ms) + " to " + format_duration(end_ms);
  // A short range late in a run needs more digits to tell its ends apart.
  int decimals = 0;
  for (double length = end_ms - start_ms; length < 10 && decimals < kMostDecimals; length *= 10)
    ++decimals;
  return fmt::format("{0:.{2}f} ms to {1:.{2}f} ms", start_ms, end_ms, decimals);
}

std::string Selection::describe() const {
  std::vector<std::string> parts;
  if (steady_only) parts.emplace_back("the steady steps");
  if (steps && steps->end == steps->first + 1) {
    parts.push_back(fmt::format("step {}", steps->first));
  } else if (steps) {
    parts.push_back(fmt::format("steps {} to {}", steps->first,
                                steps->end == kNone ? "the last" : std::to_string(steps->end - 1)));
  }
  if (time) parts.push_back(describe_range(*time));
  if (only) parts.push_back(only->description);
  return parts.empty() ? "the whole trace" : join(parts, ", ");
}

}  // namespace opscope
