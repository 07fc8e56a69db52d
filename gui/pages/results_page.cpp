#include "gui/pages/results_page.hpp"

#include <QScrollArea>
#include <QSplitter>
#include <QTabWidget>
#include <QVBoxLayout>
#include <cmath>

#include "gui/text.hpp"
#include "gui/widgets/fix_block.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"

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
  std::vector<double> x;
  QStringList names;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    x.push_back(cell_number(table, row, chart.x));
    names << cell_text(table, row, chart.x);
  }
  auto* plot = new Plot;
  chart.x_title != nullptr ? plot->show_lines(x, series, {chart.x_title, chart.y_title})
                           : plot->show_bars(names, series, chart.y_title, false);
  return new ChartCard(chart.title, plot);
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
  QStringList facts{"From: " + source_, remarks_text(result_->summary),
                    has_fixes ? "" : remarks_text(result_->footer)};
  for (const std::string& warning : result_->warnings) facts << "⚠ " + to_qt(warning);
  facts.removeAll("");
  facts_->setText(facts.join('\n'));
  QSplitter* charts = split_between(Qt::Horizontal, {});
  for (const Chart& chart : kCharts) {
    const Table* table = table_named(*result_, chart.table);
    if (table == nullptr || !table->find(chart.x)) continue;
    if (QWidget* card = chart_card(chart, *table)) charts->addWidget(card);
  }
  for (ChartCard* chart : charts->findChildren<ChartCard*>()) chart->set_caption(source_);
  if (has_fixes) charts->addWidget(fixes_card(*fixes));
  auto* tables = new QTabWidget;
  tables->setDocumentMode(true);
  tables->setTabBarAutoHide(true);
  tables->addTab(table_card("opscope " + to_qt(result_->measured_by), result_->table),
                 result_->table.find("layer") ? "layers" : "rows");
  for (const Section& section : result_->sections) {
    if (!section.title.empty())
      tables->addTab(table_card(to_qt(section.title), section.table),
                     to_qt(section.key).replace('&', "&&"));
  }
  charts->setSizes(QList<int>(charts->count(), 1000));
  body_->setWidget(split_between(Qt::Vertical, {{charts, 1}, {tables, 1}}));
  set_main_part(tables->widget(0));
  charts->setVisible(charts->count() > 0);
}

}  // namespace opscope::gui
