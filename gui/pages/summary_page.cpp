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

namespace opscope::gui {
namespace {

QString headline_of(const Result& report) {
  const auto duration = [&](const char* key) {
    return to_qt(format_duration(as_number(report.total(key)).value_or(0)));
  };
  if (as_number(report.total("step_ms"))) return duration("step_ms") + " a step";
  if (as_number(report.total("step_busy_ms")))
    return duration("step_busy_ms") + " of logged work a step";
  return duration("total_ms") + " in all";
}

QString environment_text(const Result& report) {
  QStringList lines;
  for (const std::string& warning : report.warnings) lines << "⚠ " + to_qt(warning);
  for (const auto& [key, value] : report.environment.flattened())
    lines << to_qt(key + ": " + value);
  return lines.join('\n');
}

Ink ink_of_part(const QString& part) {
  if (part == "compute") return Ink::Compute;
  if (part == "reorders") return Ink::Reorder;
  return part == "creation" ? Ink::Creation : part == "outside oneDNN" ? Ink::Outside : Ink::Range;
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
  const Result& report = view().report.result;
  if (!view().report.problem.empty()) return view().report.problem;
  headline_->setText(headline_of(report));
  facts_->setText(remarks_text(report.summary, {"Ran on", "Steps", "Source", "Fallbacks"}));
  environment_->setText(environment_text(report));
  ops_->set_title("Costliest, summed over " + to_qt(view().overview.describe()));
  ops_->show_levels({{report.table}}, {{"min_ms", ""},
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
  const Table& parts = view().time_split;
  split_card_->setVisible(!parts.rows.empty());
  std::vector<Plot::Series> series;
  for (size_t row = 0; row < parts.rows.size(); ++row) {
    const QString part = cell_text(parts, row, "part");
    const double ms = cell_number(parts, row, "ms");
    series.push_back({QString("%1 %2 (%3)")
                          .arg(part, to_qt(format_duration(ms)),
                               to_qt(format_percent(cell_number(parts, row, "ratio")))),
                      ink_of_part(part),
                      {ms}});
  }
  if (series.empty()) return;
  split_card_->set_title("Where the time goes: " + to_qt(parts.columns[1].title));
  split_->show_bars({"time"}, series, {}, true);
}

void SummaryPage::fill_findings() {
  const Document& document = *view().document;
  auto* list = new QWidget;
  auto* layout = new QVBoxLayout(list);
  layout->setContentsMargins(0, 0, 6, 0);
  for (const Finding& finding : document.advice.findings) layout->addWidget(finding_card(finding));
  if (document.advice.findings.empty()) {
    const std::string& problem = document.advice_problem;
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
