#pragma once

#include <QRect>
#include <span>

#include "gui/widgets/time_scale.hpp"
#include "profiler/analysis/common/selection.hpp"
#include "profiler/analysis/report/timeline_index.hpp"

class QPainter;

namespace opscope::gui {

/// What a timeline shows, and how it is drawn. Its cost follows the pixels, not the events.
struct TimelinePainter {
  static constexpr int kGutter = 116;
  static constexpr int kStepsTop = 42;
  static constexpr int kHeader = 70;
  static constexpr int kLowestTrack = 22, kTallestTrack = 130;
  static constexpr int kCoresHeight = 48;

  const Profile* profile = nullptr;
  const TimelineIndex* index = nullptr;
  TimeScale scale;
  std::vector<size_t> rows;  ///< the index's tracks that are drawn
  int first_row = 0, track_height = kLowestTrack;
  std::optional<Selection::TimeRange> range;
  uint32_t chosen = kNone;
  const std::vector<uint32_t>* marked = nullptr;  ///< in order; the others are drawn faint

  /// Leaves out the threads that do nothing in view, of which a server has many.
  void choose_rows();
  void paint(QPainter& painter, const QRect& area) const;
  bool has_cores() const { return profile != nullptr && !profile->trace.activity.ticks.empty(); }
  int tracks_top() const { return kHeader + (has_cores() ? kCoresHeight : 0); }
  int top_of(size_t row) const {
    return tracks_top() + (static_cast<int>(row) - first_row) * track_height;
  }
  /// Those of the first lane, which are the ones drawn.
  std::span<const Step> steps() const;

 private:
  void paint_ruler(QPainter& painter, const QRect& area) const;
  void paint_steps(QPainter& painter, const QRect& area) const;
  void paint_cores(QPainter& painter) const;
  void paint_marks(QPainter& painter) const;
  bool is_faint(uint32_t event) const;
  void paint_track(QPainter& painter, const TimelineIndex::Track& track, int top) const;
};

}  // namespace opscope::gui
