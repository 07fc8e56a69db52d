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
  std::span<const Step> steps() const { return painter_.steps(); }
  /// Zooms to the step, or to the nearest that there is.
  void show_step(int64_t index);
  void show_typical_step();
  /// Null for none.
  void mark(std::shared_ptr<const std::vector<uint32_t>> events);
  /// Chooses the next or the previous marked event; with 0, the first from the left of the view.
  void go_to_mark(int direction);

 signals:
  void range_chosen(const std::optional<opscope::Selection::TimeRange>& range);
  void step_chosen(uint32_t index);
  /// The step in the middle of the view has changed.
  void step_shown(uint32_t index);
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
  void zoom_to(int64_t start_ns, int64_t end_ns);
  void reveal(const Place& place);
  /// The step that holds this time, or else the nearest. Null if there are none.
  const Step* step_near(int64_t ns) const;
  void turn_steps(int by);
  Selection::TimeRange dragged_range(const QMouseEvent& event) const;
  /// Or that of the next track, if this one has none.
  size_t row_of(size_t track) const;
  void lay_out_rows();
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
  std::shared_ptr<const std::vector<uint32_t>> marked_;
  std::optional<uint32_t> chosen_step_;
  QPoint pressed_at_;
  bool is_dragging_ = false;
};

}  // namespace opscope::gui
