#include "gui/widgets/cards.hpp"

#include <QBuffer>
#include <QCoreApplication>
#include <QFileDialog>
#include <QMessageBox>
#include <QPainter>
#include <QScopeGuard>
#include <QSvgGenerator>
#include <QToolButton>
#include <QVBoxLayout>

#include "gui/text.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::gui {
namespace {

void save_drawing(const QWidget& like, QSize size, qreal sharpness, const QString& path,
                  const std::function<void(QPainter&)>& draw) {
  QBuffer bytes;
  bytes.open(QIODevice::WriteOnly);
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg;
    svg.setOutputDevice(&bytes);
    svg.setSize(size);
    svg.setViewBox(QRect({}, size));
    svg.setResolution(like.logicalDpiX());
    QPainter painter(&svg);
    draw(painter);
  } else {
    QPixmap picture(size * sharpness);
    picture.setDevicePixelRatio(sharpness);
    QPainter painter(&picture);
    draw(painter);
    painter.end();
    picture.save(&bytes, "PNG");
  }
  OutputFile file(QFile::encodeName(path).toStdString());
  file.write(bytes.data().toStdString());
  file.commit();
}

void resize_now(QWidget& widget, QSize size) {
  widget.resize(size);
  // A chart lays itself out in a few rounds of these.
  for (int round = 0; round < 3; ++round)
    QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
}

}  // namespace

Card::Card(const QString& title, QWidget* content)
    : whole_title_(title),
      title_(plain_label(title, true)),
      header_(new QHBoxLayout),
      body_(new QVBoxLayout(this)) {
  setBackgroundRole(QPalette::Base);
  setAutoFillBackground(true);
  setAccessibleName(title);
  title_->setWordWrap(false);
  title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  body_->setContentsMargins(10, 6, 10, 6);
  body_->setSpacing(4);
  header_->addWidget(title_, 1);
  body_->addLayout(header_);
  if (content != nullptr) add_content(content);
}

void Card::set_title(const QString& title) {
  whole_title_ = title;
  title_->setText(title_->fontMetrics().elidedText(title, Qt::ElideMiddle, title_->width()));
}

void Card::resizeEvent(QResizeEvent* /*event*/) { set_title(whole_title_); }

/// The style's own frame is lost on a dark window.
void Card::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.setPen(palette().color(QPalette::Mid));
  painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

void Card::add_control(QWidget* control) { header_->addWidget(control); }

void Card::add_button(const QString& text, const QString& tip,
                      const std::function<void()>& action) {
  auto* button = new QToolButton;
  button->setText(text);
  button->setToolTip(tip);
  button->setAutoRaise(true);
  connect(button, &QToolButton::clicked, this, action);
  add_control(button);
}

void Card::add_content(QWidget* content, int stretch) { body_->addWidget(content, stretch); }

void Card::ask_and_save(const QString& filters, const std::function<void(const QString&)>& save) {
  QFileDialog dialog(this, "Save", {}, filters);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  const auto use_suffix_of = [&](const QString& filter) {
    dialog.setDefaultSuffix(filter.section("*.", 1).section(')', 0, 0));
  };
  use_suffix_of(filters);
  connect(&dialog, &QFileDialog::filterSelected, this, use_suffix_of);
  if (dialog.exec() != QDialog::Accepted) return;
  try {
    save(dialog.selectedFiles().front());
  } catch (const std::exception& error) {
    QMessageBox::warning(this, "Not saved", as_html(to_qt(error.what())));
  }
}

ChartCard::ChartCard(const QString& title, QWidget* chart, QWidget* container)
    : Card(title, container != nullptr ? container : chart),
      chart_(chart),
      can_grow_(container == nullptr) {
  chart->setAccessibleName(title);
  add_button("Save…", "Save this chart as PNG or SVG", [this] {
    ask_and_save("PNG image (*.png);;SVG image (*.svg)",
                 [this](const QString& path) { save(path); });
  });
}

void ChartCard::save(const QString& path) {
  constexpr QSize kSmallest(960, 480);
  constexpr int kMargin = 16;
  layout()->setEnabled(false);
  const auto restore = qScopeGuard([this, shown = chart_->size()] {
    layout()->setEnabled(true);
    resize_now(*chart_, shown);
  });
  if (can_grow_) resize_now(*chart_, chart_->size().expandedTo(kSmallest));
  const int line = fontMetrics().height() + 4;
  const QRect chart(QPoint(kMargin, kMargin + 3 * line), chart_->size());
  const QSize size(std::max(chart.width(), kSmallest.width()) + 2 * kMargin,
                   chart.bottom() + kMargin);
  save_drawing(*this, size, 2, path, [&](QPainter& painter) {
    painter.fillRect(QRect({}, size), palette().base());
    chart_->render(&painter, chart.topLeft());
    const auto write = [&](const QString& text, int row, double scale, QPalette::ColorRole role) {
      QFont scaled = font();
      scaled.setPointSizeF(scaled.pointSizeF() * scale);
      painter.setFont(scaled);
      painter.setPen(palette().color(role));
      painter.drawText(
          kMargin, kMargin + row * line,
          painter.fontMetrics().elidedText(text, Qt::ElideMiddle, size.width() - 2 * kMargin));
    };
    write(title(), 1, 1.4, QPalette::Text);
    write(caption_, 2, 1, QPalette::PlaceholderText);
  });
}

void save_picture(QWidget& widget, const QString& path) {
  save_drawing(widget, widget.size(), widget.devicePixelRatioF(), path,
               [&](QPainter& painter) { widget.render(&painter); });
}

}  // namespace opscope::gui
