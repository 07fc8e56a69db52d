#include "gui/widgets/heat_map.hpp"

#include <QKeyEvent>
#include <QPainter>

#include "gui/text.hpp"
#include "gui/theme.hpp"

namespace opscope::gui {

HeatMap::HeatMap() {
  setFocusPolicy(Qt::StrongFocus);
  setCursor(Qt::PointingHandCursor);
  setToolTip("Click a cell, or reach it with the arrow keys and press Enter, for its conversions");
}

void HeatMap::show_pairs(const std::vector<LayoutPairTime>& pairs) {
  constexpr qsizetype kMostLayouts = 6;
  from_.clear();
  to_.clear();
  cells_.clear();
  left_out_ = 0;
  current_ = {};
  for (const LayoutPairTime& pair : pairs) {
    const QString from = to_qt(pair.from_name);
    const QString to = to_qt(pair.to_name);
    if ((!from_.contains(from) && from_.size() == kMostLayouts) ||
        (!to_.contains(to) && to_.size() == kMostLayouts)) {
      ++left_out_;
      continue;
    }
    if (!from_.contains(from)) from_ << from;
    if (!to_.contains(to)) to_ << to;
    cells_[{from_.indexOf(from), to_.indexOf(to)}] = pair;
  }
  update();
}

QRectF HeatMap::box_of(Cell cell) const {
  constexpr double kNamesWidth = 104;
  const double line = fontMetrics().height() + 4;
  const QSizeF size(
      std::min((width() - kNamesWidth) / static_cast<double>(to_.size()), 130.0),
      std::min((height() - (left_out_ > 0 ? 2 : 1) * line) / static_cast<double>(from_.size()),
               64.0));
  return {QPointF(kNamesWidth + static_cast<double>(cell.second) * size.width(),
                  line + static_cast<double>(cell.first) * size.height()),
          size};
}

void HeatMap::choose(Cell cell) {
  current_ = cell;
  update();
  if (cells_.contains(cell)) emit pair_chosen(cells_.at(cell));
}

void HeatMap::mouseReleaseEvent(QMouseEvent* event) {
  for (const auto& [cell, pair] : cells_) {
    if (box_of(cell).contains(event->position())) return choose(cell);
  }
}

void HeatMap::keyPressEvent(QKeyEvent* event) {
  auto& [row, column] = current_;
  switch (cells_.empty() ? 0 : event->key()) {
    case Qt::Key_Up: row = std::max<qsizetype>(row - 1, 0); break;
    case Qt::Key_Down: row = std::min(row + 1, from_.size() - 1); break;
    case Qt::Key_Left: column = std::max<qsizetype>(column - 1, 0); break;
    case Qt::Key_Right: column = std::min(column + 1, to_.size() - 1); break;
    case Qt::Key_Enter:
    case Qt::Key_Return: return choose(current_);
    default: return QWidget::keyPressEvent(event);
  }
  update();
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (cells_.empty()) return;
  const double line = fontMetrics().height() + 4;
  const QRectF first = box_of({});
  const auto label = [&](const QRectF& box, int alignment, const QString& text) {
    painter.drawText(
        box, alignment | Qt::AlignVCenter,
        fontMetrics().elidedText(text, Qt::ElideMiddle, static_cast<int>(box.width())));
  };
  painter.setPen(palette().color(QPalette::PlaceholderText));
  label({0, 0, first.left() - 6, line}, Qt::AlignRight, "from \\ to");
  if (left_out_ > 0)
    label(QRectF(0, height() - line, width(), line), Qt::AlignRight,
          QString("%1 smaller pairs are not drawn").arg(left_out_));
  double largest = 0;
  for (const auto& [place, pair] : cells_) largest = std::max(largest, pair.ms);
  for (qsizetype i = 0; i < from_.size(); ++i) {
    for (qsizetype j = 0; j < to_.size(); ++j) {
      const QRectF box = box_of({i, j});
      painter.setPen(palette().color(QPalette::Text));
      if (i == 0) label({box.left(), 0, box.width(), line}, Qt::AlignHCenter, to_[j]);
      if (j == 0) label({0, box.top(), first.left() - 6, box.height()}, Qt::AlignRight, from_[i]);
      const auto cell = cells_.find({i, j});
      QColor fill = palette().color(QPalette::AlternateBase);
      if (cell != cells_.end()) {
        const double share = largest > 0 ? cell->second.ms / largest : 0;
        fill = colour(Ink::Reorder);
        if (share > 0.7) painter.setPen(text_on(fill));
        fill.setAlphaF(static_cast<float>(0.12 + 0.88 * share));
      }
      painter.fillRect(box.adjusted(1, 1, -1, -1), fill);
      if (cell != cells_.end())
        label(box, Qt::AlignHCenter, to_qt(format_duration(cell->second.ms)).remove(" ms"));
    }
  }
  painter.setPen(QPen(palette().color(QPalette::Text), 2));
  if (hasFocus()) painter.drawRect(box_of(current_).adjusted(1, 1, -1, -1));
}

}  // namespace opscope::gui
