#include "gui/widgets/focus_ring.hpp"

#include <QApplication>
#include <QPainter>

namespace opscope::gui {

FocusRing::FocusRing(QWidget* window) : QWidget(window) {
  setAttribute(Qt::WA_TransparentForMouseEvents);
  hide();
  connect(qApp, &QApplication::focusChanged, this, [this](QWidget*, QWidget* now) { follow(now); });
}

void FocusRing::follow(QWidget* focused) {
  if (focused_) focused_->removeEventFilter(this);
  focused_ = focused != nullptr && focused->window() == parentWidget() ? focused : nullptr;
  if (focused_) focused_->installEventFilter(this);
  fit();
}

void FocusRing::fit() {
  constexpr int kWidth = 2;
  if (!focused_ || !focused_->isVisible()) return hide();
  // Only the part that its scroll areas show.
  QRect box = parentWidget()->rect();
  for (const QWidget* part = focused_; !part->isWindow(); part = part->parentWidget())
    box &= QRect(part->mapTo(parentWidget(), QPoint()), part->size());
  setVisible(!box.isEmpty());
  box.adjust(-kWidth, -kWidth, kWidth, kWidth);
  if (box == geometry()) return;
  setGeometry(box);
  setMask(QRegion(rect()) - rect().adjusted(kWidth, kWidth, -kWidth, -kWidth));
  raise();
}

bool FocusRing::eventFilter(QObject* /*watched*/, QEvent* event) {
  // A widget that moves with its parent is only painted again.
  const QEvent::Type type = event->type();
  if (type == QEvent::Paint || type == QEvent::Resize || type == QEvent::Hide)
    QMetaObject::invokeMethod(this, &FocusRing::fit, Qt::QueuedConnection);
  return false;
}

void FocusRing::paintEvent(QPaintEvent* /*event*/) {
  QPainter(this).fillRect(rect(), palette().link());
  QMetaObject::invokeMethod(this, &FocusRing::fit, Qt::QueuedConnection);
}

}  // namespace opscope::gui
