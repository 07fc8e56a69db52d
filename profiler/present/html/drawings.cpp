#include "profiler/present/html/drawings.hpp"

#include <fmt/core.h>

#include <cmath>

#include "profiler/analysis/common/thread_use.hpp"
#include "profiler/analysis/report/flame_graph.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "profiler/present/plain_words.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::present {
namespace {

// These bound the page's size.
constexpr size_t kDrawnEvents = 5000, kDrawnTracks = 60, kTimelineBytes = 2'000'000,
                 kPictureBytes = 1'500'000;

const char* slice_ink(const Trace& trace, uint32_t event) {
  switch (trace.events.kind[event]) {
    case EventKind::Execution: return trace.descriptor(event).is_reorder ? "reorder" : "compute";
    case EventKind::Creation: return "creation";
    case EventKind::Op: return "op";
    default: return "range";
  }
}

std::string excerpt_name(const Excerpt& excerpt) {
  constexpr std::array kPicks{"A typical", "The slowest", "The first"};
  constexpr std::array kKinds{"", "step", "request", "prefill", "decode"};
  const std::string time = format_duration(to_ms(excerpt.end_ns - excerpt.start_ns));
  if (excerpt.kind == Excerpt::Kind::WholeRun) return "The whole trace: " + time;
  const Step* step = excerpt.step;
  return fmt::format("{} {}{}{}: {}", kPicks.at(static_cast<size_t>(excerpt.pick)),
                     step != nullptr && step->steady ? "steady " : "",
                     kKinds.at(static_cast<size_t>(excerpt.kind)),
                     step != nullptr ? fmt::format(" (step {})", step->index) : "", time);
}

Json cores_json(const Trace& trace, const Excerpt& excerpt) {
  constexpr size_t kParts = 200;
  Json cores = Json::array();
  for (const auto& [working, spinning] :
       cores_in_use(trace.activity, {excerpt.start_ns, excerpt.end_ns},
                    trace.activity.ticks.empty() ? 0 : kParts))
    cores.push_back({std::round(100 * working) / 100, std::round(100 * spinning) / 100});
  return cores;
}

Json timeline_json(const Profile& profile, const std::vector<Naming>& namings,
                   const Excerpt& excerpt, size_t most_events, size_t most_bytes) {
  const Trace& trace = profile.trace;
  const StepTimeline timeline = step_timeline(profile, excerpt, most_events);
  Json tracks = Json::array();
  size_t left_out = timeline.left_out;
  for (const auto& [thread, depth, events] : timeline.tracks) {
    if (tracks.size() == kDrawnTracks) {
      left_out += events.size();
      continue;
    }
    Json slices = Json::array();
    for (const uint32_t event : events) {
      slices.push_back({to_ms(trace.events.start_ns[event] - excerpt.start_ns),
                        trace.events.duration_ms[event], slice_ink(trace, event),
                        page_text(event_name(trace, event), kWidestCell / 2),
                        page_text(describe_event(profile, event, namings), 2 * kWidestCell)});
    }
    tracks.push_back(
        {{"thread", depth == 0 ? thread_name(trace, thread) : ""}, {"slices", slices}});
  }
  if (script_text(tracks).size() > most_bytes)
    return timeline_json(profile, namings, excerpt, most_events * 2 / 3, most_bytes);
  std::string about =
      excerpt.kind == Excerpt::Kind::WholeRun ? "There is no steady step to show. " : "";
  if (!trace.has_clock) about += "The log has no timestamps, so its events are laid end to end. ";
  if (left_out > 0) about += fmt::format("It leaves out {}.", counted(left_out, "lesser event"));
  return {{"name", excerpt_name(excerpt)},
          {"about", about},
          {"ms", to_ms(excerpt.end_ns - excerpt.start_ns)},
          {"tracks", tracks},
          {"cores", cores_json(trace, excerpt)},
          {"cpus", trace.facts.cpus.only().value_or(1)}};
}

Json cell_json(const LayoutPicture::Cell& cell) {
  constexpr std::array kInks{"range", "plain", "channels-last", "blocked"};
  Json marks = Json::array();
  for (const auto& [ms, is_avoidable, what, reason] : cell.marks)
    marks.push_back(
        {{"ms", ms}, {"isAvoidable", is_avoidable}, {"what", what}, {"reason", reason}});
  return {{"name", cell.name},
          {"description", cell.description},
          {"ink", kInks.at(static_cast<size_t>(cell.family))},
          {"isInferred", cell.is_inferred},
          {"marks", marks}};
}

}  // namespace

Json timelines_json(const Profile& profile, const Conversions& conversions) {
  profile.trace.require_events("a timeline");
  const auto namings = namings_by_descriptor(profile.trace, conversions);
  const std::vector<Excerpt> excerpts = notable_excerpts(profile);
  Json list = Json::array();
  for (const Excerpt& excerpt : excerpts) {
    Json timeline =
        timeline_json(profile, namings, excerpt, kDrawnEvents, kTimelineBytes / excerpts.size());
    if (!timeline["tracks"].empty()) list.push_back(std::move(timeline));
  }
  if (list.empty()) throw Error("there are no events");
  return {{"list", list}};
}

Json flame_json(const Profile& profile, const Selection& selection) {
  constexpr size_t kDrawnFrames = 2000;
  if (profile.trace.activity.frames.empty()) return {};
  const FlameGraph graph = flame_graph(profile, selection);
  std::vector<double> times;
  times.reserve(graph.frames.size());
  for (const FlameGraph::Frame& frame : graph.frames) times.push_back(frame.ms);
  std::ranges::sort(times, std::greater());
  const double least_ms = times.size() > kDrawnFrames ? times[kDrawnFrames] : 0;
  Json frames = Json::array();
  std::vector<int64_t> places(graph.frames.size(), -1);
  for (size_t i = 0; i < graph.frames.size(); ++i) {
    constexpr std::array kInks{"range", "op", "compute", "reorder", "creation", "python", "native"};
    const FlameGraph::Frame& frame = graph.frames[i];
    if (i > 0 && (frame.ms <= least_ms || places[frame.parent] < 0)) continue;
    places[i] = static_cast<int64_t>(frames.size());
    frames.push_back({i > 0 ? places[frame.parent] : -1, kInks.at(static_cast<size_t>(frame.kind)),
                      page_text(frame.name, kWidestCell), frame.ms});
  }
  return {{"about",
           fmt::format("{} {}. Functions are sampled, and ops are timed.",
                       graph.is_per_step ? "The mean over" : "The total in", selection.describe())},
          {"frames", frames}};
}

Json picture_json(const LayoutPicture& picture) {
  Json columns = Json::array(), reasons = Json::array();
  size_t bytes = 0;
  for (const LayoutPicture::Column& column : picture.columns) {
    Json cells = Json::array();
    for (const auto& cell : column.cells) cells.push_back(cell ? cell_json(*cell) : Json());
    if ((bytes += script_text(cells).size()) > kPictureBytes) break;
    columns.push_back({{"block", column.block}, {"cells", cells}});
  }
  for (const auto& [text, fix] : picture.reasons)
    reasons.push_back({{"text", text}, {"fix", fix ? fix_json(*fix) : Json()}});
  const size_t left_out = picture.columns.size() - columns.size();
  return {{"sides", picture.sides},
          {"columns", columns},
          {"reasons", reasons},
          {"longestMs", picture.longest_ms},
          {"scale",
           picture.scale + (left_out > 0 ? fmt::format(" The page has no room for the last {}.",
                                                       counted(left_out, "layer"))
                                         : "")}};
}

}  // namespace opscope::present
