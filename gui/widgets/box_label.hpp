#pragma once

#include <QPainter>

namespace opscope::gui {

/// Writes as much of a name as fits, from its start: upwards in a box that is tall and narrow. The
/// detail goes under it or behind it, where there is room.
inline void draw_box_label(QPainter& painter, const QRectF& box, const QString& name,
                           const QString& detail = {}) {
  constexpr int kShortestLabel = 30, kPadding = 3;
  const QFontMetrics metrics = painter.fontMetrics();
  const auto room = static_cast<int>(box.width()) - 2 * kPadding;
  if (box.width() < metrics.ascent() || std::max(box.width(), box.height()) < kShortestLabel)
    return;
  if (metrics.horizontalAdvance(name) > room && box.height() > box.width()) {
    painter.save();
    painter.translate(box.bottomLeft());
    painter.rotate(-90);
    painter.drawText(
        QRectF(kPadding, 0, box.height(), box.width()), Qt::AlignVCenter | Qt::TextDontClip,
        metrics.elidedText(name, Qt::ElideRight, static_cast<int>(box.height()) - 2 * kPadding));
    painter.restore();
    return;
  }
  QString text = metrics.elidedText(name, Qt::ElideRight, room);
  const bool has_two_lines = box.height() >= 2 * metrics.lineSpacing() + 2;
  if (!detail.isEmpty() &&
      metrics.horizontalAdvance(has_two_lines ? detail : text + "  " + detail) <= room)
    text += (has_two_lines ? "\n" : "  ") + detail;
  painter.drawText(box.adjusted(kPadding, 0, 0, 0), Qt::AlignVCenter, text);
}

}  // namespace opscope::gui
