#pragma once

#include <QAbstractScrollArea>

#include "gui/document.hpp"
#include "gui/widgets/timeline_painter.hpp"

namespace opscope::gui {

/// The timeline's mouse, keys and scroll bars.
class TimelineView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  TimelineView();
  void show_view(const View& view);
  const TimeScale& scale() const { return painter_.scale; }

 signals:
  void range_chosen(const std::optional<opscope::Selection::TimeRange>& range);
  void event_described(const QString& text);

 private:
  struct Place {
    size_t track = 0, position = 0;
  };
  std::optional<Place> place_at(QPoint point) const;
  uint32_t event_at(const Place& place) const {
    return painter_.index->tracks()[place.track].events[place.position];
  }
  QString describe(uint32_t event) const;
  void choose(const std::optional<Place>& place);
  void step_through_events(int tracks, int positions);
  void zoom_to_selection();
  void refresh();

  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  bool viewportEvent(QEvent* event) override;

  std::shared_ptr<const Document> document_;
  TimelinePainter painter_;
  std::optional<Place> chosen_;
  QPoint pressed_at_;
  bool is_dragging_ = false;
};

}  // namespace opscope::gui
