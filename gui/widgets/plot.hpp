#pragma once

#include <QWidget>

#include "gui/theme.hpp"
#include "profiler/analysis/report/resources.hpp"
#include "profiler/analysis/report/series.hpp"

class QChart;
class QChartView;
class QLabel;
class QStackedLayout;

namespace opscope::gui {

/// The ordinary charts, drawn by Qt Charts in the window's colours.
class Plot : public QWidget {
  Q_OBJECT

 public:
  struct Series {
    QString name;
    Ink ink;
    std::vector<double> values;
    bool is_backdrop = false;  ///< a wide line, which shows under an equal one
    std::vector<double> x;     ///< for a line that does not share the others'
  };
  struct Axes {
    QString x_title, y_title;
    bool logarithmic_x = false;
  };

  Plot();

  void show_message(const QString& text);
  /// One bar, made of each series' single time.
  void show_parts(const std::vector<Series>& series);
  void show_lines(const std::vector<double>& x, const std::vector<Series>& series, const Axes& axes,
                  bool filled = false);
  /// Of the table that histogram() gives; the series' values are left empty.
  void show_histogram(const Histogram& histogram, std::vector<Series> series);
  /// A dot for each point, sized by its time, with one of them ringed. There must be a point.
  void show_roofline(const Roofline& roofline, std::optional<size_t> ringed);

 private:
  void present(QChart* chart, bool with_legend);

  QStackedLayout* stack_;
  QChartView* view_;
  QLabel* message_;
};

}  // namespace opscope::gui
