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

#include <QRegularExpression>
#include <array>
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

void Card::ask_and_save(const QString& suggested_name, const QString& filters,
                        const std::function<void(const QString&)>& save) {
  QFileDialog dialog(this, "Save", {}, filters);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.selectFile(suggested_name);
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
    ask_and_save(suggested_name(), "PNG image (*.png);;SVG image (*.svg)",
                 [this](const QString& path) { save(path); });
  });
}

QString ChartCard::suggested_name() const {
  return as_file_name(source_.section(':', 0, 0).remove(".opscope") + " " + accessibleName()) +
         ".png";
}

void ChartCard::save(const QString& path) {
  constexpr QSize kSmallest(960, 480);
  constexpr int kMargin = 16;
  layout()->setEnabled(false);
  const auto restore = qScopeGuard([this, shown = chart_->size()] {
    layout()->setEnabled(true);
    resize_now(*chart_, shown);
  });
  if (can_grow_)
    resize_now(*chart_, chart_->size().expandedTo(kSmallest).expandedTo(chart_->sizeHint()));
  const int width = std::max(chart_->width(), kSmallest.width());
  struct Line {
    QString text;
    double scale;
    QPalette::ColorRole role;
    QFont font;
    QRect box;
  };
  std::array lines{Line{headline_, 1.4, QPalette::Text}, Line{title(), 1.15, QPalette::Text},
                   Line{source_, 1, QPalette::PlaceholderText}};
  int top = kMargin;
  for (Line& line : lines) {
    line.font = font();
    line.font.setPointSizeF(line.font.pointSizeF() * line.scale);
    line.box =
        QFontMetrics(line.font).boundingRect(kMargin, top, width, 0, Qt::TextWordWrap, line.text);
    line.box.setWidth(width);
    top += line.text.isEmpty() ? 0 : line.box.height() + 4;
  }
  const QRect chart(QPoint(kMargin, top + 8), chart_->size());
  const QSize size(width + 2 * kMargin, chart.bottom() + kMargin);
  save_drawing(*this, size, 2, path, [&](QPainter& painter) {
    painter.fillRect(QRect({}, size), palette().base());
    chart_->render(&painter, chart.topLeft());
    for (const Line& line : lines) {
      painter.setFont(line.font);
      painter.setPen(palette().color(line.role));
      painter.drawText(line.box, Qt::TextWordWrap | Qt::TextDontClip, line.text);
    }
  });
}

QString as_file_name(const QString& words) {
  constexpr qsizetype kLongest = 100;
  return words.toLower()
      .split(QRegularExpression(R"([^\p{L}\p{N}]+)"), Qt::SkipEmptyParts)
      .join('-')
      .left(kLongest);
}

void save_picture(QWidget& widget, const QString& path) {
  save_drawing(widget, widget.size(), widget.devicePixelRatioF(), path,
               [&](QPainter& painter) { widget.render(&painter); });
}

}  // namespace opscope::gui
