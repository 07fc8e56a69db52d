#include "gui/pages/compare_page.hpp"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include <QScrollArea>
#include <QSpinBox>
#include <QTabWidget>
#include "gui/text.hpp"
#include "gui/widgets/bar_chart.hpp"
#include "gui/widgets/layout_panel.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/analysis/comparison/alignment.hpp"
#include "profiler/analysis/report/series.hpp"
#include "profiler/present/comparison.hpp"
#include "profiler/present/tuning.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

constexpr size_t kChartedRows = 6;

void draw_pairs(BarChart& chart, const Comparison& comparison) {
  std::vector<BarChart::Row> rows;
  const auto bar = [](Ink ink, double ms) {
    return BarChart::Bar{ink, std::max(ms, 0.0), to_qt(format_duration(ms))};
  };
  for (const ComparedRow& row : comparison.rows)
    rows.push_back(
        {to_qt(present::row_name(row)),
         {bar(Ink::Before, row.judgement.before_ms), bar(Ink::After, row.judgement.after_ms)}});
  chart.show_rows(rows, {{"before", Ink::Before}, {"after", Ink::After}});
}

void draw_waterfall(BarChart& chart, const Comparison& comparison) {
  // In the order of Waterfall::Kind.
  constexpr std::array kInks{Ink::Before, Ink::After, Ink::Faster, Ink::Slower};
  std::vector<BarChart::Row> rows;
  for (const Waterfall::Bar& bar : waterfall(comparison).bars)
    rows.push_back({to_qt(present::bar_name(comparison, bar)),
                    {{kInks.at(static_cast<size_t>(bar.kind)), bar.length_ms,
                      to_qt(present::bar_value(bar)), bar.from_ms}}});
  chart.show_rows(rows, {{"time saved", Ink::Faster}, {"time lost", Ink::Slower}});
}

}  // namespace

struct ComparePage::Compared {
  std::shared_ptr<const Document> document;
  Comparison result;
  Comparison largest;  ///< with only the rows that are charted
  std::map<std::string, std::vector<std::vector<double>>> call_ms;  ///< by row, then side
};

ComparePage::ComparePage()
    : headline_(plain_label({}, true)),
      facts_(hint_label({})),
      details_(plain_label()),
      grouping_(grouping_box(false)),
      depth_(depth_box(grouping_)),
      pairs_(new BarChart),
      waterfall_(new BarChart),
      layouts_(new LayoutPanel),
      distributions_(new Plot),
      distributions_card_(new ChartCard("Calls' times", distributions_)),
      table_(new TableCard("Changes")),
      comparing_job_(new Job(this)),
      details_job_(new Job(this)) {
  QFont large = headline_->font();
  large.setPointSizeF(large.pointSizeF() * 1.4);
  headline_->setFont(large);
  headline_->setObjectName("headline");
  auto* swap = new QPushButton("S&wap sides");
  swap->setObjectName("swap");
  auto* top = new QWidget;
  auto* row = new QHBoxLayout(top);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(headline_, 1);
  row->addWidget(grouping_);
  row->addWidget(depth_);
  row->addWidget(swap);
  facts_->setObjectName("facts");
  details_->setAlignment(Qt::AlignTop);
  auto* charts = new QTabWidget;
  charts->setDocumentMode(true);
  charts->addTab(
      split_between(Qt::Horizontal, {{new ChartCard("From before to after", waterfall_), 1},
                                     {new ChartCard("The largest changes", pairs_), 1}}),
      "Changes");
  charts->addTab(layouts_, "Layouts");
  charts->addTab(distributions_card_, "Single calls");
  charts->addTab(new Card("What was compared", scrolling(details_)), "Details");
  set_parts({{top, 0}, {facts_, 0}, {split_between(Qt::Vertical, {{charts, 7}, {table_, 5}}), 1}});
  set_main_part(table_);
  connect(swap, &QPushButton::clicked, this, &ComparePage::swap_asked);
  connect(grouping_, &QComboBox::currentIndexChanged, this, &ComparePage::recompare);
  connect(depth_, &QSpinBox::valueChanged, this, &ComparePage::recompare);
  connect(table_, &TableCard::row_chosen, this, &ComparePage::show_row);
  connect(details_job_, &Job::failed, distributions_, &Plot::show_message);
  connect(comparing_job_, &Job::failed, this, [this](const QString& message) {
    headline_->setText("These cannot be compared so");
    facts_->setText(prose(message.toStdString()));
    table_->show_levels({{}});
    for (BarChart* chart : {pairs_, waterfall_}) chart->show_rows({});
    distributions_->show_message({});
  });
}

std::string ComparePage::fill() {
  if (comparison_ && comparison_->document != view().document) comparison_.reset();
  if (view().document->before.empty()) {
    comparing_job_->cancel();
    return "one file is open. Choose File > Compare with, or drop two files on the window";
  }
  const auto& picture = view().document->compared_layouts;
  layouts_->show_picture(picture ? picture : std::make_shared<present::LayoutPicture>());
  comparison_ ? draw_comparison() : recompare();
  return {};
}

QString ComparePage::headline() const { return headline_->text(); }

QString ComparePage::caption() const {
  return view().document->title() + (!comparison_                      ? ""
                                     : comparison_->result.is_per_step ? ": per steady step"
                                                                       : ": in the whole run");
}

void ComparePage::recompare() {
  details_job_->cancel();
  comparison_.reset();
  comparing_job_->start([this, document = view().document, keys = chosen_grouping(*grouping_),
                         depth = static_cast<size_t>(depth_->value())](JobState&) {
    const Runs before = runs_of(document->before);
    const Runs after = runs_of(document->after);
    comparison::Alignment aligned = comparison::align({before, after}, keys, depth);
    auto made = std::make_shared<Compared>(Compared{document});
    for (comparison::AlignedRow& row : aligned.rows) {
      for (auto& calls : row.call_ms)
        made->call_ms[join(row.names, " / ")].push_back(std::exchange(calls, {}));
    }
    made->largest = compare(before, after, aligned, {.top = kChartedRows});
    made->result = compare(before, after, std::move(aligned), {});
    for (const ComparedRow& row : made->result.rows) {
      if (auto calls = made->call_ms.extract(join(row.names, " / ")))
        made->call_ms[present::row_name(row)] = std::move(calls.mapped());
    }
    return [this, made] {
      comparison_ = made;
      draw_comparison();
    };
  });
}

void ComparePage::draw_comparison() {
  const Comparison& result = comparison_->result;
  const Document& document = *comparison_->document;
  headline_->setText(remarks_text({present::comparison_headline(result)}));
  present::Remarks remarks = present::overhead_remarks(result);
  remarks.emplace_back("Times", present::describe_basis(result));
  if (document.tuning) remarks.emplace_back("Note", present::kBasisBesideTuning);
  const std::vector<std::string> warnings = present::comparison_warnings(result);
  for (const std::string& warning : warnings) remarks.emplace_back("Warning", warning);
  QStringList details;
  for (const auto& [label, text] : present::sides_remarks(result))
    details << to_qt(label + ": " + text);
  details_->setText(details.join('\n') + '\n' + remarks_text(remarks));
  QStringList facts{caption() + "."};
  if (document.tuning)
    facts << "Tune kept " + to_qt(present::remedy_names(document.tuning->kept())) +
                 "; its own figure is on the Results page.";
  if (!result.is_tested) facts << "A verdict needs three runs a side.";
  if (!warnings.empty())
    facts << "⚠ Details has " + to_qt(counted(warnings.size(), "warning")) + ".";
  facts_->setText(facts.join(' '));
  draw_pairs(*pairs_, comparison_->largest);
  draw_waterfall(*waterfall_, comparison_->largest);
  caption_charts();
  table_->show_levels({{present::comparison_table(result), {"event"}}});
  table_->select_first();
}

void ComparePage::show_row(const std::vector<std::string>& names) {
  details_job_->cancel();
  distributions_card_->set_title(names.empty() ? "Calls' times"
                                               : "Calls of " + to_qt(names.front()));
  if (names.empty() || !comparison_) return distributions_->show_message({});
  if (view().document->profile().trace.is_summary())
    return distributions_->show_message("A summary table has no single calls.");
  details_job_->start([this, comparison = comparison_, names](JobState&) {
    const auto& samples = comparison->call_ms.at(names.front());
    const auto name = [&](const char* side, size_t i) {
      return QString("%1 (%2)").arg(side).arg(samples[i].size());
    };
    return [this, bins = histogram(samples), before = name("before", 0), after = name("after", 1)] {
      distributions_->show_histogram(bins, {{before, Ink::Before}, {after, Ink::After}});
    };
  });
}

}  // namespace opscope::gui
