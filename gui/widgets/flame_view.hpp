#pragma once

#include <QWidget>

#include "profiler/analysis/report/flame_graph.hpp"

namespace opscope::gui {

/// A flame graph that hangs from its root. A frame is as wide as its time.
class FlameView : public QWidget {
  Q_OBJECT

 public:
  /// The last two are coloured by the change, and say which side gives the widths.
  enum class Mode : uint8_t { OneRun, ChangeFromBefore, ChangeToAfter };

  FlameView();
  void show_graph(FlameGraph graph, Mode mode);
  /// Dims the frames whose names lack the text, and says how much time the others have.
  QString search(const QString& text);
  /// Empty for a frame that is out of view.
  QRectF box_of(uint32_t frame) const;
  const FlameGraph& graph() const { return graph_; }
  const FlameGraph::Frame& chosen() const { return graph_.frames[chosen_]; }

 signals:
  void described(const QString& text);
  void activated();

 private:
  double width_ms(uint32_t frame) const;
  void lay_out();
  bool is_match(const FlameGraph::Frame& frame) const;
  std::optional<uint32_t> frame_at(QPointF point) const;
  QString describe(uint32_t index) const;
  QColor fill_of(const FlameGraph::Frame& frame) const;
  void choose(uint32_t frame);
  uint32_t neighbour(int by) const;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  bool event(QEvent* event) override;

  FlameGraph graph_;
  Mode mode_ = Mode::OneRun;
  std::vector<double> start_ms_{0};
  std::vector<int> depths_{0};
  int levels_ = 1;
  QString wanted_;
  uint32_t chosen_ = 0, zoomed_ = 0;
};

}  // namespace opscope::gui
