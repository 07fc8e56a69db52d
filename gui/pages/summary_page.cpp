#include "gui/pages/summary_page.hpp"

#include <QApplication>
#include <QClipboard>
#include <QScrollArea>
#include <QSplitter>
#include <QVBoxLayout>

#include "gui/text.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/report.hpp"

namespace opscope::gui {
namespace {

QString headline_of(const Steps& steps, const Report& report) {
  if (const auto ms = steps.steady_wall_ms()) return to_qt(format_duration(*ms) + " a step");
  if (const auto ms = steps.steady_busy_ms())
    return to_qt(format_duration(*ms) + " of logged work a step");
  return to_qt(format_duration(report.total_ms) + " in all");
}

QString environment_text(const Trace& trace, const Report& report) {
  QStringList lines;
  for (const auto* warnings : {&trace.warnings, &report.warnings}) {
    for (const std::string& warning : *warnings) lines << "⚠ " + to_qt(warning);
  }
  for (const auto& [key, value] : Environment(trace.facts).flattened())
    lines << to_qt(key + ": " + value);
  return lines.join('\n');
}

Ink ink_of_part(TimeSplit::Part part) {
  switch (part) {
    case TimeSplit::Part::Compute: return Ink::Compute;
    case TimeSplit::Part::Reorders: return Ink::Reorder;
    case TimeSplit::Part::Creation: return Ink::Creation;
    case TimeSplit::Part::OutsideOnednn: return Ink::Outside;
    default: return Ink::Range;
  }
}

}  // namespace

SummaryPage::SummaryPage()
    : headline_(plain_label({}, true)),
      facts_(plain_label()),
      environment_(plain_label()),
      split_(new Plot),
      split_card_(new ChartCard("Where the time goes", split_)),
      ops_(new TableCard("Costliest rows", false)),
      findings_(scrolling(new QWidget)) {
  QFont large = headline_->font();
  large.setPointSizeF(large.pointSizeF() * 2);
  headline_->setFont(large);
  headline_->setObjectName("headline");
  environment_->setAlignment(Qt::AlignTop);
  split_card_->setFixedHeight(9 * fontMetrics().height());
  auto* left = split_between(
      Qt::Vertical,
      {{ops_, 5}, {new Card("Warnings and environment", scrolling(environment_)), 3}});
  set_parts({{headline_, 0},
             {facts_, 0},
             {split_card_, 0},
             {split_between(
                  Qt::Horizontal,
                  {{left, 1}, {new Card("Findings (a range does not narrow them)", findings_), 1}}),
              1}});
}

std::string SummaryPage::fill() {
  const auto& [report, problem] = view().report;
  if (!problem.empty()) return problem;
  const Profile& profile = view().document->profile();
  headline_->setText(headline_of(profile.steps, report));
  present::Remarks facts = present::platform_remarks(profile.trace.facts);
  facts.push_back(present::extent_remark(profile));
  facts_->setText(remarks_text(facts));
  environment_->setText(environment_text(profile.trace, report));
  ops_->set_title("Costliest, summed over " + to_qt(view().overview.describe()));
  ops_->show_levels({{present::report_table(profile, report)}}, {{"min_ms", ""},
                                                                 {"max_ms", ""},
                                                                 {"ave_ms", ""},
                                                                 {"create_ms", ""},
                                                                 {"cache_hits", ""},
                                                                 {"cache_misses", ""}});
  fill_split();
  fill_findings();
  return {};
}

void SummaryPage::fill_split() {
  const TimeSplit& split = view().report.result.split;
  const bool is_known = view().document->profile().trace.has_compute;
  split_card_->setVisible(is_known);
  if (!is_known) return;
  std::vector<Plot::Series> series;
  for (const auto& [part, ms] : split.ms) {
    series.push_back({QString("%1 %2 (%3)")
                          .arg(to_qt(present::part_name(part)), to_qt(format_duration(ms)),
                               to_qt(format_percent(ratio(ms, split.all_ms).value_or(0)))),
                      ink_of_part(part),
                      {ms}});
  }
  split_card_->set_title(split.is_per_step ? "Where the time goes: ms per steady step (mean)"
                                           : "Where the time goes: total ms");
  split_->show_bars({"time"}, series, {}, true);
}

void SummaryPage::fill_findings() {
  const auto& [advice, problem] = view().document->advice;
  auto* list = new QWidget;
  auto* layout = new QVBoxLayout(list);
  layout->setContentsMargins(0, 0, 6, 0);
  for (const Finding& finding : advice.findings) layout->addWidget(finding_card(finding));
  if (advice.findings.empty()) {
    layout->addWidget(plain_label(problem.empty() ? "No rule found waste worth removing."
                                                  : "None: " + to_qt(problem) + "."));
  }
  layout->addStretch(1);
  findings_->setWidget(list);
}

QWidget* SummaryPage::finding_card(const Finding& finding) {
  const Profile& profile = view().document->profile();
  auto* card = new Card(to_qt(finding.id));
  card->add_content(plain_label(to_qt(present::saving_text(profile, finding)), true), 0);
  card->add_content(
      plain_label(to_qt(present::evidence_text(finding) + "\nWhere: " + finding.where.text())), 0);
  const auto fixes = remedies::fixes_for(finding.changes, profile.trace.facts);
  const QString fix = to_qt(present::fix_text(fixes));
  QLabel* fix_label = plain_label("Fix: " + fix);
  QFont fixed = fix_label->font();
  fixed.setFamilies({"DejaVu Sans Mono", "monospace"});
  fix_label->setFont(fixed);
  fix_label->setBackgroundRole(QPalette::Window);
  fix_label->setAutoFillBackground(true);
  fix_label->setMargin(6);
  card->add_content(fix_label, 0);
  card->add_button("Show rows", "Go to the rows behind this finding",
                   [this, rows = finding.rows] { emit finding_chosen(rows); });
  QStringList code;
  for (const remedies::Fix& one : fixes) {
    for (const remedies::Instructions& instructions : one.instructions) {
      for (const std::string& line : instructions.code) code << to_qt(line);
    }
  }
  card->add_button("Copy fix", "Copy the fix's code, or its text if it has none",
                   [text = code.isEmpty() ? fix : code.join('\n')] {
                     QApplication::clipboard()->setText(text);
                   });
  return card;
}

}  // namespace opscope::gui
