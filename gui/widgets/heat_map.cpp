#include "gui/widgets/heat_map.hpp"

#include <QPainter>

#include "gui/text.hpp"
#include "gui/theme.hpp"

namespace opscope::gui {

void HeatMap::show_pairs(const std::vector<LayoutPairTime>& pairs) {
  constexpr qsizetype kMostLayouts = 6;
  from_.clear();
  to_.clear();
  cells_.clear();
  left_out_ = 0;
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
    cells_[{from_.indexOf(from), to_.indexOf(to)}] = pair.ms;
  }
  update();
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (cells_.empty()) return;
  const double line = fontMetrics().height() + 4;
  const QRectF grid(84, line, width() - 84, height() - (left_out_ > 0 ? 2 : 1) * line);
  const QSizeF size(std::min(grid.width() / static_cast<double>(to_.size()), 130.0),
                    std::min(grid.height() / static_cast<double>(from_.size()), 64.0));
  const auto label = [&](const QRectF& box, int alignment, const QString& text) {
    painter.drawText(
        box, alignment | Qt::AlignVCenter,
        fontMetrics().elidedText(text, Qt::ElideMiddle, static_cast<int>(box.width())));
  };
  painter.setPen(palette().color(QPalette::PlaceholderText));
  label({0, 0, grid.left() - 6, line}, Qt::AlignRight, "from \\ to");
  if (left_out_ > 0)
    label({0, grid.bottom(), grid.right(), line}, Qt::AlignRight,
          QString("%1 smaller pairs are not drawn").arg(left_out_));
  double largest = 0;
  for (const auto& [place, ms] : cells_) largest = std::max(largest, ms);
  for (qsizetype i = 0; i < from_.size(); ++i) {
    for (qsizetype j = 0; j < to_.size(); ++j) {
      const QRectF box(grid.topLeft() + QPointF(static_cast<double>(j) * size.width(),
                                                static_cast<double>(i) * size.height()),
                       size);
      painter.setPen(palette().color(QPalette::Text));
      if (i == 0) label({box.left(), 0, size.width(), line}, Qt::AlignHCenter, to_[j]);
      if (j == 0) label({0, box.top(), grid.left() - 6, size.height()}, Qt::AlignRight, from_[i]);
      const auto cell = cells_.find({i, j});
      QColor fill = palette().color(QPalette::AlternateBase);
      if (cell != cells_.end()) {
        const double share = largest > 0 ? cell->second / largest : 0;
        fill = colour(Ink::Reorder);
        if (share > 0.7) painter.setPen(text_on(fill));
        fill.setAlphaF(static_cast<float>(0.12 + 0.88 * share));
      }
      painter.fillRect(box.adjusted(1, 1, -1, -1), fill);
      if (cell != cells_.end())
        label(box, Qt::AlignHCenter, to_qt(format_duration(cell->second)).remove(" ms"));
    }
  }
}

}  // namespace opscope::gui
