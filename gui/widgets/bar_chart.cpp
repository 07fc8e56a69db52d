#include "gui/widgets/bar_chart.hpp"

#include "gui/widgets/legend.hpp"

namespace opscope::gui {
namespace {

constexpr int kGap = 8, kTallestRow = 56, kLongestName = 1600;
constexpr double kNamesShare = 0.45;

}  // namespace

BarChart::BarChart() { setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored); }

void BarChart::show_rows(std::vector<Row> rows, Legend legend) {
  rows_ = std::move(rows);
  legend_ = std::move(legend);
  update();
}

int BarChart::widest_name() const {
  int widest = 0;
  for (const Row& row : rows_)
    widest = std::max(widest, fontMetrics().horizontalAdvance(row.name) + 2);
  return std::min(widest, kLongestName);
}

QSize BarChart::sizeHint() const {
  return {static_cast<int>(widest_name() / kNamesShare) + 2,
          static_cast<int>(rows_.size() + 1) * 2 * fontMetrics().lineSpacing()};
}

void BarChart::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (rows_.empty()) return;
  const QFontMetrics metrics = fontMetrics();
  double end = 0;
  int values_width = 0;
  for (const Row& row : rows_) {
    for (const Bar& bar : row.bars) {
      end = std::max(end, bar.from + bar.length);
      values_width = std::max(values_width, metrics.horizontalAdvance(bar.value));
    }
  }
  const int left = std::min(widest_name(), static_cast<int>(kNamesShare * width())) + kGap;
  const double scale = end > 0 ? std::max(width() - left - values_width - kGap, 1) / end : 0;
  const int top = legend_.empty() ? 2 : metrics.height() + 6;
  const double row_height =
      std::min<double>((height() - top) / static_cast<double>(rows_.size()), kTallestRow);
  draw_legend(painter, {left, 0}, legend_);
  painter.setPen(palette().color(QPalette::Text));
  double y = top;
  for (const Row& row : rows_) {
    const QRectF label(0, y, left - kGap, row_height);
    const int lines = std::max(static_cast<int>(row_height + 2) / metrics.height(), 1);
    const bool wraps =
        metrics.boundingRect(label.toRect(), Qt::TextWordWrap, row.name).height() <=
            lines * metrics.lineSpacing() &&
        metrics.boundingRect(label.toRect(), Qt::TextWordWrap, row.name).width() <= label.width();
    painter.drawText(label,
                     Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip |
                         (wraps ? Qt::TextWordWrap : Qt::TextSingleLine),
                     wraps ? row.name : metrics.elidedText(row.name, Qt::ElideMiddle, left - kGap));
    const double thickness =
        0.86 * row_height / static_cast<double>(std::max<size_t>(row.bars.size(), 1));
    double bar_top = y + 0.07 * row_height;
    for (const Bar& bar : row.bars) {
      const QRectF box(left + bar.from * scale, bar_top, std::max(bar.length * scale, 1.0),
                       thickness - 1);
      painter.fillRect(box, colour(bar.ink));
      painter.drawText(QRectF(box.right() + 4, bar_top, values_width + 2, thickness),
                       Qt::AlignVCenter | Qt::TextDontClip, bar.value);
      bar_top += thickness;
    }
    y += row_height;
  }
  painter.fillRect(QRectF(left - 1, top, 1, y - top), palette().color(QPalette::Mid));
}

}  // namespace opscope::gui
