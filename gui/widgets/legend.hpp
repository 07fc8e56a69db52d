#pragma once

#include <QApplication>
#include <QPainter>
#include <QPalette>

#include "gui/theme.hpp"

namespace opscope::gui {

/// Part of the drawing, so that a saved picture explains itself.
inline void draw_legend(QPainter& painter, QPoint at,
                        const std::vector<std::pair<QString, Ink>>& entries) {
  const QFontMetrics metrics = painter.fontMetrics();
  painter.setPen(QApplication::palette().color(QPalette::Text));
  for (const auto& [name, ink] : entries) {
    painter.fillRect(at.x(), at.y() + metrics.height() / 2 - 5, 10, 10, colour(ink));
    painter.drawText(at.x() + 14, at.y() + metrics.ascent(), name);
    at.rx() += 28 + metrics.horizontalAdvance(name);
  }
}

}  // namespace opscope::gui
