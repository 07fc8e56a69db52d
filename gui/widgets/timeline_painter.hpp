#pragma once

#include <QRect>

#include "gui/widgets/time_scale.hpp"
#include "profiler/analysis/common/selection.hpp"
#include "profiler/analysis/report/timeline_index.hpp"

class QPainter;

namespace opscope::gui {

/// What a timeline shows, and how it is drawn. Its cost follows the pixels, not the events.
struct TimelinePainter {
  static constexpr int kGutter = 116;
  static constexpr int kHeader = 64;
  static constexpr int kTrackHeight = 22;

  const Profile* profile = nullptr;
  const TimelineIndex* index = nullptr;
  TimeScale scale;
  int first_track = 0;
  std::optional<Selection::TimeRange> range;
  uint32_t chosen = kNone;

  void paint(QPainter& painter, const QRect& area) const;
  int top_of(size_t track) const {
    return kHeader + (static_cast<int>(track) - first_track) * kTrackHeight;
  }
  std::string name_of(uint32_t event) const;

 private:
  void paint_ruler(QPainter& painter, const QRect& area) const;
  void paint_steps(QPainter& painter, const QRect& area) const;
  void paint_track(QPainter& painter, const TimelineIndex::Track& track, int top) const;
};

}  // namespace opscope::gui
