#include "gui/pages/compare_page.hpp"

#include <QComboBox>
#include <QHBoxLayout>
#include <QPushButton>
#include <QSplitter>

#include "gui/text.hpp"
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
constexpr qsizetype kShownWarnings = 3;

void draw_waterfall(Plot& plot, const Comparison& comparison, const QString& unit) {
  QStringList names;
  std::vector<Plot::Series> series{{"", Ink::Range, {}, true},
                                   {"", Ink::Before},
                                   {"", Ink::After},
                                   {"time saved", Ink::Faster},
                                   {"time lost", Ink::Slower}};
  const Waterfall way = waterfall(comparison);
  for (const Waterfall::Bar& bar : way.bars) {
    names << to_qt(present::bar_name(bar));
    series[0].values.push_back(bar.from_ms);
    for (size_t i = 1; i < series.size(); ++i)
      series[i].values.push_back(i - 1 == static_cast<size_t>(bar.kind) ? bar.length_ms : 0);
  }
  plot.show_bars(names, series, way.axis_start_ms > 0 ? unit + " (not from 0)" : unit, true,
                 way.axis_start_ms);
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
      facts_(plain_label()),
      grouping_(grouping_box()),
      pairs_(new Plot),
      waterfall_(new Plot),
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
  row->addWidget(swap);
  auto* charts =
      split_between(Qt::Horizontal, {{new ChartCard("The largest changes", pairs_), 6},
                                     {new ChartCard("From before to after", waterfall_), 6},
                                     {distributions_card_, 5}});
  set_parts({{top, 0}, {facts_, 0}, {split_between(Qt::Vertical, {{charts, 6}, {table_, 5}}), 1}});
  set_main_part(table_);
  connect(swap, &QPushButton::clicked, this, &ComparePage::swap_asked);
  connect(grouping_, &QComboBox::currentIndexChanged, this, &ComparePage::recompare);
  connect(table_, &TableCard::row_chosen, this, &ComparePage::show_row);
  connect(details_job_, &Job::failed, distributions_, &Plot::show_message);
  connect(comparing_job_, &Job::failed, this, [this](const QString& message) {
    headline_->setText("These cannot be compared so");
    facts_->setText(message);
    table_->show_levels({{}});
    for (Plot* plot : {pairs_, waterfall_, distributions_}) plot->show_message({});
  });
}

std::string ComparePage::fill() {
  if (comparison_ && comparison_->document != view().document) comparison_.reset();
  if (view().document->before.empty()) {
    comparing_job_->cancel();
    return "one file is open. Choose File > Compare with, or drop two files on the window";
  }
  comparison_ ? draw_comparison() : recompare();
  return {};
}

QString ComparePage::caption() const { return view().document->title(); }

void ComparePage::recompare() {
  details_job_->cancel();
  comparison_.reset();
  comparing_job_->start(
      [this, document = view().document, keys = chosen_grouping(*grouping_)](JobState&) {
        const Runs before = runs_of(document->before);
        const Runs after = runs_of(document->after);
        comparison::Alignment aligned = comparison::align({before, after}, keys);
        auto made = std::make_shared<Compared>(Compared{document});
        for (comparison::AlignedRow& row : aligned.rows) {
          for (auto& calls : row.call_ms)
            made->call_ms[join(row.names, " / ")].push_back(std::exchange(calls, {}));
        }
        made->largest = compare(before, after, aligned, {.top = kChartedRows});
        made->result = compare(before, after, std::move(aligned), {});
        return [this, made] {
          comparison_ = made;
          draw_comparison();
        };
      });
}

void ComparePage::draw_comparison() {
  const Comparison& result = comparison_->result;
  headline_->setText(to_qt("Total: " + present::describe_judgement(result.total)));
  present::Remarks remarks = present::sides_remarks(result);
  present::append(remarks, present::overhead_remarks(result));
  remarks.emplace_back("Times", present::describe_basis(result));
  const Document& document = *comparison_->document;
  if (document.tuning) remarks.emplace_back("Note", present::kBasisBesideTuning);
  QStringList facts{"Files: " + document.title(), remarks_text(remarks)};
  if (document.tuning)
    facts.prepend("Tune kept: " + to_qt(present::remedy_names(document.tuning->kept())) +
                  ". The Results page has the fixes.");
  QStringList warnings;
  for (const std::string& warning : present::comparison_warnings(result))
    warnings << "⚠ " + to_qt(warning);
  facts << warnings.mid(0, kShownWarnings);
  if (warnings.size() > kShownWarnings) facts.back() += " (point here for the other warnings)";
  facts_->setText(facts.join('\n'));
  facts_->setToolTip(warnings.size() > kShownWarnings ? as_html(warnings.join('\n')) : "");
  const QString unit = result.is_per_step ? "ms per step" : "total ms";
  QStringList names;
  std::vector<Plot::Series> sides{{"before", Ink::Before}, {"after", Ink::After}};
  for (const ComparedRow& row : comparison_->largest.rows) {
    names << to_qt(join(row.names, " / "));
    sides[0].values.push_back(row.judgement.before_ms);
    sides[1].values.push_back(row.judgement.after_ms);
  }
  pairs_->show_bars(names, sides, unit, false);
  draw_waterfall(*waterfall_, comparison_->largest, unit);
  table_->show_levels({{present::comparison_table(result), {"event"}}},
                      {{"before_calls", "Calls before"}, {"after_calls", "Calls after"}});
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
