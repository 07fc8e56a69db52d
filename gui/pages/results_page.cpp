#include "gui/pages/results_page.hpp"

#include <QScrollArea>
#include <QSplitter>
#include <QTabWidget>
#include <QVBoxLayout>
#include <cmath>

#include "gui/text.hpp"
#include "gui/widgets/bar_chart.hpp"
#include "gui/widgets/fix_block.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

struct Chart {
  const char *title, *table, *x, *x_title, *y_title;
  double factor;
  /// The keys of its series end so; what comes before names a series.
  std::string_view y;
};

/// Each is drawn for any result that has its columns: as lines, or as bars if `x` has no title.
constexpr std::array kCharts{
    Chart{"Training loss", "curve", "step", "step", "loss", 1, "loss"},
    Chart{"Accuracy on the test set", "epochs", "epoch", "epoch", "top 1 (%)", 100, "top1"},
    Chart{"Accuracy on the test set", "rows", "epoch", "epoch", "top 1 (%)", 100, "top1"},
    Chart{"Predicted step time", "rows", "scenario", nullptr, "ms", 1, "predicted_step_ms"},
    Chart{"Predicted step time", "policies", "policy", nullptr, "ms", 1, "predicted_step_ms"}};

const Table* table_named(const Result& result, std::string_view key) {
  const auto section = std::ranges::find(result.sections, key, &Section::key);
  return key == "rows"                      ? &result.table
         : section != result.sections.end() ? &section->table
                                            : nullptr;
}

QWidget* bars_card(const QString& title, const std::vector<BarChart::Row>& rows) {
  auto* chart = new BarChart;
  chart->show_rows(rows);
  return new ChartCard(title, chart);
}

QWidget* chart_card(const Chart& chart, const Table& table) {
  std::vector<Plot::Series> series;
  for (const Column& column : table.columns) {
    if (!column.key.ends_with(chart.y)) continue;
    const bool is_reference = column.key.starts_with("reference");
    Plot::Series one{is_reference                       ? "reference"
                     : column.key.starts_with("onednn") ? "oneDNN"
                                                        : "",
                     is_reference ? Ink::Reorder : Ink::Compute};
    one.is_backdrop = column.key.starts_with("onednn");
    for (size_t row = 0; row < table.rows.size(); ++row)
      one.values.push_back(chart.factor * as_number(table.at(row, column.key)).value_or(NAN));
    if (!std::ranges::all_of(one.values, [](double value) { return std::isnan(value); }))
      series.push_back(one);
  }
  if (series.empty()) return nullptr;
  if (chart.x_title == nullptr) {
    std::vector<BarChart::Row> rows;
    for (size_t row = 0; row < table.rows.size(); ++row) {
      if (const double ms = series.front().values[row]; !std::isnan(ms))
        rows.push_back(
            {cell_text(table, row, chart.x), {{Ink::Compute, ms, to_qt(format_duration(ms))}}});
    }
    return bars_card(chart.title, rows);
  }
  std::vector<double> x;
  for (size_t row = 0; row < table.rows.size(); ++row)
    x.push_back(cell_number(table, row, chart.x));
  auto* plot = new Plot;
  plot->show_lines(x, series, {chart.x_title, chart.y_title});
  return new ChartCard(chart.title, plot);
}

/// Null if none was kept.
QWidget* kept_card(const Table& remedies) {
  std::vector<BarChart::Row> rows;
  for (size_t row = 0; row < remedies.rows.size(); ++row) {
    const double speedup = cell_number(remedies, row, "speedup");
    if (speedup > 0 &&
        remedies.at(row, "status") == Value(std::string(tuning::status_name(tuning::Status::Kept))))
      rows.push_back({cell_text(remedies, row, "remedy"),
                      {{Ink::Faster, speedup, QString::number(speedup, 'f', 2) + "x"}}});
  }
  if (rows.empty()) return nullptr;
  rows.insert(rows.begin(), {"without it", {{Ink::Before, 1, "1.00x"}}});
  return bars_card("The speed with each kept remedy", rows);
}

QWidget* not_kept_card(const Table& others) {
  QStringList lines;
  for (size_t row = 0; row < others.rows.size(); ++row)
    lines << cell_text(others, row, "remedy") + ": " +
                 prose(cell_text(others, row, "reason").toStdString());
  QLabel* reasons = plain_label(lines.join("\n"));
  reasons->setObjectName("not_kept");
  reasons->setAlignment(Qt::AlignTop);
  return new Card("Why the others were not kept", scrolling(reasons));
}

QWidget* fixes_card(const Table& fixes) {
  auto* list = new QWidget;
  auto* layout = new QVBoxLayout(list);
  for (size_t row = 0; row < fixes.rows.size(); ++row) {
    const QString code = cell_text(fixes, row, "code");
    layout->addWidget(new FixBlock(cell_text(fixes, row, "remedy"), code.trimmed(), {}, code));
  }
  layout->addStretch(1);
  return new Card("What was kept, and how to make it permanent", scrolling(list));
}

QWidget* table_card(const QString& title, const Table& table) {
  auto* card = new TableCard(title);
  card->show_levels({{table}});
  return card;
}

}  // namespace

ResultsPage::ResultsPage() : facts_(plain_label()), body_(scrolling(new QWidget)) {
  facts_->setObjectName("facts");
  body_->setBackgroundRole(QPalette::Window);
  set_parts({{facts_, 0}, {body_, 1}});
  explain(fill());
}

std::string ResultsPage::fill() {
  return result_ ? ""
                 : "choose File > Measure scenarios, or open the JSON of `opscope whatif`, `plan`, "
                   "`train`, `verify` or `tune`";
}

QString ResultsPage::headline() const {
  return result_ && !result_->summary.empty() ? remarks_text({result_->summary.front()}) : "";
}

void ResultsPage::show_result(const std::optional<Result>& result, const QString& source) {
  result_ = result;
  source_ = source;
  redraw();
  explain(fill());
}

void ResultsPage::redraw() {
  if (!result_) return;
  const Table* fixes = table_named(*result_, "fixes");
  const bool has_fixes =
      fixes != nullptr && fixes->find("remedy") && fixes->find("code") && !fixes->rows.empty();
  const Table* others = table_named(*result_, "not_kept");
  const bool is_tuning = others != nullptr && others->find("remedy") && others->find("reason") &&
                         result_->table.find("remedy") && result_->table.find("status") &&
                         result_->table.find("speedup");
  QStringList facts{"From: " + source_, remarks_text(result_->summary),
                    has_fixes || is_tuning ? "" : remarks_text(result_->footer)};
  for (const std::string& warning : result_->warnings) facts << "⚠ " + prose(warning);
  facts.removeAll("");
  facts_->setText(facts.join('\n'));
  QSplitter* charts = split_between(Qt::Horizontal, {});
  for (const Chart& chart : kCharts) {
    const Table* table = table_named(*result_, chart.table);
    if (table == nullptr || !table->find(chart.x)) continue;
    if (QWidget* card = chart_card(chart, *table)) charts->addWidget(card);
  }
  if (QWidget* kept = is_tuning ? kept_card(result_->table) : nullptr) charts->addWidget(kept);
  for (ChartCard* chart : charts->findChildren<ChartCard*>())
    chart->set_caption(headline(), caption());
  if (has_fixes) charts->addWidget(fixes_card(*fixes));
  auto* tables = new QTabWidget;
  tables->setDocumentMode(true);
  tables->setTabBarAutoHide(true);
  tables->addTab(table_card("opscope " + to_qt(result_->measured_by), result_->table),
                 result_->table.find("layer") ? "layers" : "rows");
  for (const Section& section : result_->sections) {
    if (!section.title.empty())
      tables->addTab(table_card(to_qt(section.title), section.table),
                     key_as_words(section.key).replace('&', "&&"));
  }
  charts->setSizes(QList<int>(charts->count(), 1000));
  QSplitter* below = is_tuning && !others->rows.empty()
                         ? split_between(Qt::Horizontal, {{tables, 1}, {not_kept_card(*others), 1}})
                         : split_between(Qt::Horizontal, {{tables, 1}});
  body_->setWidget(split_between(Qt::Vertical, {{charts, 1}, {below, 1}}));
  set_main_part(tables->widget(0));
  charts->setVisible(charts->count() > 0);
}

}  // namespace opscope::gui
