#include "gui/widgets/cards.hpp"

#include <QBuffer>
#include <QFileDialog>
#include <QMessageBox>
#include <QPainter>
#include <QSvgGenerator>
#include <QToolButton>
#include <QVBoxLayout>

#include "gui/text.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::gui {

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
    : Card(title, container != nullptr ? container : chart), chart_(chart) {
  chart->setAccessibleName(title);
  add_button("Save…", "Save this chart as PNG or SVG", [this] {
    ask_and_save("PNG image (*.png);;SVG image (*.svg)",
                 [this](const QString& path) { save(path); });
  });
}

void ChartCard::save(const QString& path) { save_picture(*chart_, path); }

void save_picture(QWidget& widget, const QString& path) {
  QBuffer bytes;
  bytes.open(QIODevice::WriteOnly);
  if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg;
    svg.setOutputDevice(&bytes);
    svg.setSize(widget.size());
    svg.setViewBox(widget.rect());
    svg.setResolution(widget.logicalDpiX());
    QPainter painter(&svg);
    widget.render(&painter);
  } else {
    widget.grab().save(&bytes, "PNG");
  }
  OutputFile file(QFile::encodeName(path).toStdString());
  file.write(bytes.data().toStdString());
  file.commit();
}

}  // namespace opscope::gui
