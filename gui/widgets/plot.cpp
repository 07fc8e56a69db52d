#include "gui/widgets/plot.hpp"

#include <QAreaSeries>
#include <QBarCategoryAxis>
#include <QBarSet>
#include <QCategoryAxis>
#include <QChartView>
#include <QGraphicsLayout>
#include <QHorizontalStackedBarSeries>
#include <QLegendMarker>
#include <QLineSeries>
#include <QLogValueAxis>
#include <QScatterSeries>
#include <QStackedLayout>
#include <QToolTip>
#include <QValueAxis>
#include <cmath>
#include <ranges>

#include "gui/text.hpp"

namespace opscope::gui {
namespace {

QValueAxis* value_axis(const QString& title, double low, double high) {
  auto* axis = new QValueAxis;
  axis->setTitleText(title);
  axis->setRange(low, high > low ? high : low + 1);
  // A few whole numbers, such as epochs, get a tick each.
  const bool counts = low == 1 && high > low && high <= 12 && high == std::floor(high);
  counts ? axis->setTickCount(static_cast<int>(high)) : axis->applyNiceNumbers();
  axis->setLabelFormat(title.isEmpty() ? "%g ms" : "%g");
  return axis;
}

/// Qt's own has no labels within one decade, so this one is linear over the logarithms.
QValueAxis* logarithmic_axis(const QString& title, double low, double high) {
  constexpr int kLabels = 5;
  auto* axis = new QCategoryAxis;
  axis->setTitleText(title);
  axis->setRange(low, high);
  axis->setStartValue(low);
  axis->setLabelsPosition(QCategoryAxis::AxisLabelsPositionOnValue);
  for (int i = 0; i < kLabels; ++i) {
    const double value = QString::number(std::exp(low + (high - low) * (i + 0.5) / kLabels), 'g',
                                         high - low < 0.7 ? 3 : 2)
                             .toDouble();
    axis->append(QString::number(value), std::log(value));
  }
  return axis;
}

/// Whole decades around the values.
QLogValueAxis* decades_axis(const QString& title, double low, double high) {
  auto* axis = new QLogValueAxis;
  axis->setTitleText(title);
  axis->setLabelFormat("%g");
  axis->setRange(0.99 * std::pow(10, std::floor(std::log10(low / 1.2))),
                 1.01 * std::pow(10, std::ceil(std::log10(high * 1.2))));
  return axis;
}

void attach(QChart* chart, QAbstractAxis* x, QAbstractAxis* y) {
  chart->addAxis(x, Qt::AlignBottom);
  chart->addAxis(y, Qt::AlignLeft);
  for (QAbstractSeries* series : chart->series()) {
    series->attachAxis(x);
    series->attachAxis(y);
  }
}

}  // namespace

Plot::Plot() : stack_(new QStackedLayout(this)), view_(new QChartView), message_(plain_label()) {
  view_->setRenderHint(QPainter::Antialiasing);
  view_->setFrameShape(QFrame::NoFrame);
  view_->setFocusPolicy(Qt::NoFocus);
  message_->setAlignment(Qt::AlignCenter);
  message_->setForegroundRole(QPalette::PlaceholderText);
  stack_->addWidget(message_);
  stack_->addWidget(view_);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void Plot::show_message(const QString& text) {
  message_->setText(prose(text.toStdString()));
  stack_->setCurrentWidget(message_);
}

void Plot::present(QChart* chart, bool with_legend) {
  const QColor text = palette().color(QPalette::Text);
  chart->setBackgroundBrush(palette().color(QPalette::Base));
  chart->setBackgroundRoundness(0);
  chart->setMargins({2, 0, 10, 0});
  chart->layout()->setContentsMargins(0, 0, 0, 0);
  chart->legend()->setVisible(with_legend);
  chart->legend()->setLabelColor(text);
  chart->legend()->setFont(font());
  chart->legend()->layout()->setContentsMargins(0, 0, 0, 0);
  for (QAbstractAxis* axis : chart->axes()) {
    axis->setLabelsColor(text);
    axis->setLabelsFont(font());
    axis->setTitleBrush(palette().color(QPalette::PlaceholderText));
    axis->setTitleFont(font());
    axis->setGridLineColor(palette().color(QPalette::Mid));
    axis->setLinePenColor(palette().color(QPalette::Mid));
    axis->setTruncateLabels(false);
  }
  const QChart* old = view_->chart();
  view_->setChart(chart);
  delete old;
  stack_->setCurrentWidget(view_);
}

void Plot::show_parts(const std::vector<Series>& series) {
  auto* bars = new QHorizontalStackedBarSeries;
  bars->setBarWidth(0.75);
  double all_ms = 0;
  for (const Series& one : series) {
    auto* set = new QBarSet(one.name.toHtmlEscaped());
    set->setColor(colour(one.ink));
    set->setBorderColor(Qt::transparent);
    set->append(one.values.front());
    all_ms += one.values.front();
    bars->append(set);
  }
  auto* names = new QBarCategoryAxis;
  names->append("time");
  names->setVisible(false);
  auto* chart = new QChart;
  chart->addSeries(bars);
  attach(chart, value_axis({}, 0, all_ms), names);
  present(chart, true);
}

void Plot::show_lines(const std::vector<double>& x, const std::vector<Series>& series,
                      const Axes& axes, bool filled) {
  if (x.empty()) return show_message("Nothing to plot here.");
  const auto placed = [&](double value) { return axes.logarithmic_x ? std::log(value) : value; };
  auto* chart = new QChart;
  double highest = 0;
  for (const Series& one : series) {
    auto* line = new QLineSeries(chart);
    for (size_t i = 0; i < one.values.size(); ++i) {
      if (std::isnan(one.values[i])) continue;
      line->append(placed((one.x.empty() ? x : one.x)[i]), one.values[i]);
      highest = std::max(highest, one.values[i]);
    }
    QAbstractSeries* added = line;
    line->setPen(QPen(colour(one.ink), one.is_backdrop ? 6 : 2, Qt::SolidLine, Qt::RoundCap));
    line->setPointsVisible(!filled && one.values.size() < 20);
    if (filled) {
      auto* area = new QAreaSeries(line);
      QColor fill = colour(one.ink);
      area->setPen(QPen(fill, 1.5));
      fill.setAlpha(120);
      area->setBrush(fill);
      added = area;
    }
    added->setName(one.name.toHtmlEscaped());
    chart->addSeries(added);
  }
  attach(chart,
         (axes.logarithmic_x ? logarithmic_axis : value_axis)(axes.x_title, placed(x.front()),
                                                              placed(x.back())),
         value_axis(axes.y_title, 0, highest));
  present(chart, series.size() > 1);
}

void Plot::show_roofline(const Roofline& roofline, std::optional<size_t> ringed) {
  using Point = Roofline::Point;
  const auto& points = roofline.points;
  auto [left, right] = std::ranges::minmax(points | std::views::transform(&Point::flops_per_byte));
  auto [low, high] = std::ranges::minmax(points | std::views::transform(&Point::gflop_per_s));
  const double peak = roofline.peak_gflop_per_s.value_or(0),
               bandwidth = roofline.peak_gb_per_s.value_or(0);
  const bool has_roof = peak > 0 && bandwidth > 0;
  if (has_roof) {
    left = std::min(left, peak / bandwidth);
    right = std::max(right, peak / bandwidth);
    high = std::max(high, peak);
  }
  QLogValueAxis* x = decades_axis(QString("FLOPs per byte read and written") +
                                      (has_roof ? "" : " (the machine's limits are unknown)"),
                                  left, right);
  auto* chart = new QChart;
  if (has_roof) {
    auto* roof = new QLineSeries;
    roof->setName(QString("f32 peak %1 GFLOP/s, memory %2 GB/s").arg(peak).arg(bandwidth));
    roof->setPen(QPen(colour(Ink::Outside), 2));
    roof->append({{x->min(), x->min() * bandwidth}, {peak / bandwidth, peak}, {x->max(), peak}});
    chart->addSeries(roof);
  }
  for (size_t i = points.size(); i-- > 0;) {
    const Point& point = points[i];
    auto* dot = new QScatterSeries;
    QColor fill = colour(i == ringed ? Ink::Reorder : Ink::Compute);
    fill.setAlpha(190);
    dot->setColor(fill);
    dot->setBorderColor(palette().color(i == ringed ? QPalette::Text : QPalette::Base));
    dot->setMarkerSize(8 + 14 * std::sqrt(point.total_ms / points.front().total_ms));
    dot->append(point.flops_per_byte, point.gflop_per_s);
    const QString tip = as_html(to_qt(point.name + "\n" + format_duration(point.total_ms)));
    connect(dot, &QScatterSeries::hovered, this, [tip](QPointF, bool is_over) {
      QToolTip::showText(QCursor::pos(), is_over ? tip : "");
    });
    chart->addSeries(dot);
    chart->legend()->markers(dot).front()->setVisible(false);
  }
  attach(chart, x, decades_axis("GFLOP/s", low, high));
  present(chart, has_roof);
}

void Plot::show_histogram(const Histogram& histogram, std::vector<Series> series) {
  std::vector<double> edges;
  for (size_t bin = 0; bin + 1 < histogram.edges_ms.size(); ++bin) {
    for (const size_t edge : {bin, bin + 1}) {
      edges.push_back(histogram.edges_ms[edge]);
      for (size_t i = 0; i < series.size(); ++i)
        series[i].values.push_back(100 * histogram.shares[i][bin]);
    }
  }
  if (edges.empty()) return show_message("There are no single calls to show for this row.");
  show_lines(edges, series, {"time of one call (ms, logarithmic)", "% of calls", true}, true);
}

}  // namespace opscope::gui
