#include "gui/widgets/layout_view.hpp"

#include <QKeyEvent>
#include <QToolTip>

#include <QRegularExpression>
#include "gui/text.hpp"
#include "gui/widgets/legend.hpp"

namespace opscope::gui {
namespace {

constexpr int kNarrowestCell = 9, kWidestCell = 110, kNamedCell = 40, kWidestMark = 10;
constexpr int kTallestMark = 40, kLayerHeight = 22;

Ink ink_of(LayoutFamily family) {
  constexpr std::array kInks{Ink::Range, Ink::Plain, Ink::ChannelsLast, Ink::Blocked};
  return kInks.at(static_cast<size_t>(family));
}

}  // namespace

LayoutView::LayoutView() : picture_(std::make_shared<present::LayoutPicture>()) {
  QSizePolicy policy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  policy.setHeightForWidth(true);
  setSizePolicy(policy);
  setFocusPolicy(Qt::StrongFocus);
}

void LayoutView::show_picture(std::shared_ptr<const present::LayoutPicture> picture) {
  picture_ = std::move(picture);
  chosen_.reset();
  updateGeometry();
  update();
}

LayoutView::Grid LayoutView::grid(int width) const {
  const auto sides = static_cast<int>(picture_->sides.size());
  const int count = std::max(static_cast<int>(picture_->columns.size()), 1);
  const int line = fontMetrics().lineSpacing();
  Grid cells{.marks_height = picture_->longest_ms > 0 ? kTallestMark : 0,
             .left = sides > 1 ? fontMetrics().horizontalAdvance("before") + 8 : 0,
             .top = (sides + 2) * line + 8};
  const int room = std::max(width - cells.left, kNarrowestCell);
  // As wide as a few bands allow, which then show without scrolling.
  const int narrowest =
      std::clamp(room * (sides > 1 ? 2 : 3) / count - 1, kNarrowestCell, 2 * kNamedCell);
  const int bands = (count - 1) / std::max(room / narrowest, 1) + 1;
  cells.per_band = (count - 1) / bands + 1;
  cells.cell_width = std::min(room / cells.per_band, kWidestCell);
  cells.side_height = cells.marks_height + kLayerHeight + 2;
  cells.band_height = sides * cells.side_height + line + 6;
  return cells;
}

QRect LayoutView::box_of(Place place) const {
  const Grid cells = grid(width());
  const auto column = static_cast<int>(place.column);
  return {cells.left + column % cells.per_band * cells.cell_width,
          cells.top + column / cells.per_band * cells.band_height +
              static_cast<int>(place.side) * cells.side_height,
          cells.cell_width, cells.side_height};
}

int LayoutView::heightForWidth(int width) const {
  const Grid cells = grid(width);
  return cells.top + ((static_cast<int>(picture_->columns.size()) - 1) / cells.per_band + 1) *
                         cells.band_height;
}

std::optional<LayoutView::Place> LayoutView::place_at(QPoint point) const {
  for (size_t column = 0; column < picture_->columns.size(); ++column) {
    for (size_t side = 0; side < picture_->sides.size(); ++side) {
      if (picture_->columns[column].cells[side] && box_of({column, side}).contains(point))
        return Place{column, side};
    }
  }
  return std::nullopt;
}

void LayoutView::paint_cell(QPainter& painter, Place place, const Grid& cells) const {
  const QRect box = box_of(place);
  if (box.left() == cells.left && cells.left > 0) {
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(QRect(0, box.top() + cells.marks_height, cells.left, kLayerHeight),
                     Qt::AlignVCenter, place.side == 0 ? "before" : "after");
  }
  const auto& cell = picture_->columns[place.column].cells[place.side];
  if (!cell) return;
  const QRect layer(box.left(), box.top() + cells.marks_height, box.width() - 1, kLayerHeight);
  QColor fill = colour(ink_of(cell->family));
  const bool is_pale = cell->is_inferred && cell->family != LayoutFamily::Unknown;
  if (is_pale) fill.setAlpha(130);
  painter.fillRect(layer, fill);
  if (box.width() >= kNamedCell) {
    painter.setPen(is_pale ? palette().color(QPalette::Text) : text_on(fill));
    painter.drawText(
        layer, Qt::AlignCenter,
        fontMetrics().elidedText(to_qt(cell->name).section(QRegularExpression("[./]"), -1),
                                 Qt::ElideRight, layer.width() - 4));
  }
  const auto count = static_cast<double>(cell->marks.size());
  const double step = std::min<double>(layer.width() / std::max(count, 1.0), kWidestMark);
  double x = layer.left() + (layer.width() - count * step) / 2;
  for (const auto& mark : cell->marks) {
    const double height = std::max(
        picture_->longest_ms > 0 ? cells.marks_height * mark.ms / picture_->longest_ms : 0, 2.0);
    painter.fillRect(QRectF(x, layer.top() - height, step > 3 ? step - 1 : step, height),
                     colour(mark.is_avoidable ? Ink::Reorder : Ink::Outside));
    x += step;
  }
}

void LayoutView::paint_block(QPainter& painter, size_t column, const Grid& cells) const {
  const auto& columns = picture_->columns;
  const QRect first = box_of({column, picture_->sides.size() - 1});
  if (columns[column].block.empty() ||
      (first.left() > cells.left && columns[column - 1].block == columns[column].block))
    return;
  size_t end = column + 1;
  while (end < columns.size() && end % static_cast<size_t>(cells.per_band) != 0 &&
         columns[end].block == columns[column].block)
    ++end;
  const QRect label(first.left(), first.bottom(),
                    static_cast<int>(end - column) * cells.cell_width - 1,
                    fontMetrics().lineSpacing() + 2);
  if (label.width() < kNamedCell) return;
  painter.fillRect(label.left(), label.top(), 1, label.height(),
                   palette().color(QPalette::PlaceholderText));
  painter.setPen(palette().color(QPalette::PlaceholderText));
  painter.drawText(
      label.adjusted(3, 0, 0, 0), Qt::AlignVCenter,
      fontMetrics().elidedText(to_qt(columns[column].block), Qt::ElideRight, label.width() - 3));
}

void LayoutView::paintEvent(QPaintEvent* event) {
  QPainter painter(this);
  painter.fillRect(event->rect(), palette().base());
  if (picture_->columns.empty()) return;
  const int line = fontMetrics().lineSpacing();
  draw_legend(painter, {0, 0},
              {{"plain", Ink::Plain},
               {"channels-last", Ink::ChannelsLast},
               {"blocked", Ink::Blocked},
               {"unknown", Ink::Range},
               {"avoidable conversion", Ink::Reorder},
               {"other conversion", Ink::Outside}});
  int baseline = line + 2 + fontMetrics().ascent();
  for (const std::string& side : picture_->sides)
    painter.drawText(0, std::exchange(baseline, baseline + line), to_qt(side));
  painter.setPen(palette().color(QPalette::PlaceholderText));
  painter.drawText(0, baseline, "A paler layer's layout is inferred. " + to_qt(picture_->scale));
  const Grid cells = grid(width());
  for (size_t column = 0; column < picture_->columns.size(); ++column) {
    const int top = box_of({column, 0}).top();
    if (top > event->rect().bottom() || top + cells.band_height < event->rect().top()) continue;
    for (size_t side = 0; side < picture_->sides.size(); ++side)
      paint_cell(painter, {column, side}, cells);
    paint_block(painter, column, cells);
  }
  painter.setPen(QPen(palette().color(QPalette::Text), 2));
  if (chosen_) painter.drawRect(box_of(*chosen_).adjusted(0, 0, -1, -1));
}

void LayoutView::choose(Place place) {
  chosen_ = place;
  update();
  emit chosen(place);
}

void LayoutView::move_by(int by, bool to_conversion) {
  const size_t side = chosen_ ? chosen_->side : 0;
  for (ptrdiff_t column = chosen_ ? static_cast<ptrdiff_t>(chosen_->column) + by : 0;
       column >= 0 && column < std::ssize(picture_->columns); column += by) {
    const auto& cell = picture_->columns[static_cast<size_t>(column)].cells[side];
    if (cell && (!to_conversion || !cell->marks.empty()))
      return choose({static_cast<size_t>(column), side});
  }
}

void LayoutView::mousePressEvent(QMouseEvent* event) {
  if (const auto place = place_at(event->position().toPoint())) choose(*place);
}

void LayoutView::keyPressEvent(QKeyEvent* event) {
  switch (event->key()) {
    case Qt::Key_Left: return move_by(-1, false);
    case Qt::Key_Right: return move_by(1, false);
    case Qt::Key_N: return move_by(event->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1, true);
    case Qt::Key_Up:
    case Qt::Key_Down:
      if (const size_t side = event->key() == Qt::Key_Up ? 0 : picture_->sides.size() - 1;
          chosen_ && picture_->columns[chosen_->column].cells[side])
        choose({chosen_->column, side});
      return;
    default: QWidget::keyPressEvent(event);
  }
}

bool LayoutView::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto place = place_at(help->pos());
  QToolTip::showText(
      help->globalPos(),
      place ? as_html(to_qt(picture_->columns[place->column].cells[place->side].value().name)) : "",
      this);
  return true;
}

}  // namespace opscope::gui
