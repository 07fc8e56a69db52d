#include "gui/pages/summary_page.hpp"

#include <fmt/core.h>

#include <QCoreApplication>
#include <QScrollArea>
#include <QScrollBar>
#include <QSplitter>
#include <QToolButton>
#include <QVBoxLayout>

#include "gui/text.hpp"
#include "gui/widgets/fix_block.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"
#include "profiler/present/advice.hpp"
#include "profiler/present/report.hpp"
#include "profiler/present/threads.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

QString environment_text(const Trace& trace, const Report& report) {
  QStringList lines;
  for (const auto* warnings : {&trace.warnings, &report.warnings}) {
    for (const std::string& warning : *warnings) lines << "⚠ " + prose(warning);
  }
  for (const auto& [key, value] : Environment(trace.facts).flattened())
    lines << key_as_words(key) + ": " + to_qt(value);
  return lines.join('\n');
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
  large.setPointSizeF(large.pointSizeF() * 1.8);
  headline_->setFont(large);
  headline_->setObjectName("headline");
  environment_->setAlignment(Qt::AlignTop);
  split_card_->setFixedHeight(9 * fontMetrics().height());
  auto* left = split_between(
      Qt::Vertical,
      {{ops_, 5}, {new Card("Warnings and environment", scrolling(environment_)), 3}});
  set_parts(
      {{headline_, 0},
       {facts_, 0},
       {split_card_, 0},
       {split_between(
            Qt::Horizontal,
            {{left, 1}, {new Card("Findings (no range or filter narrows them)", findings_), 1}}),
        1}});
  set_main_part(ops_);
  connect(ops_, &TableCard::row_activated, this, [this](const std::vector<std::string>& names) {
    emit link_followed(ToOpRow{default_group_key(view().document->profile()), names.front()});
  });
}

QString SummaryPage::caption() const {
  return view().document->run_name() + ": " + to_qt(whole_report().selection.describe());
}

const Report& SummaryPage::whole_report() const {
  return view().without_facet ? *view().without_facet : view().report.result;
}

void SummaryPage::show_finding(size_t index) {
  QWidget* card = finding_cards_.at(index);
  QCoreApplication::sendPostedEvents(nullptr, QEvent::LayoutRequest);
  findings_->verticalScrollBar()->setValue(card->y());
  card->findChild<QToolButton*>("copy")->setFocus();
}

std::string SummaryPage::fill() {
  const auto& [report, problem] = view().report;
  if (!problem.empty()) return problem;
  const Profile& profile = view().document->profile();
  headline_->setText(headline());
  present::Remarks facts = present::platform_remarks(profile.trace.facts);
  present::append(facts, present::request_remarks(profile, whole_report()));
  facts.push_back(present::extent_remark(profile));
  present::append(facts, present::thread_remarks(profile.trace, whole_report().threads));
  facts_->setText("File: " + view().document->run_name() + "\n" + remarks_text(facts));
  environment_->setText(environment_text(profile.trace, report));
  ops_->set_title("Costliest, summed over " + to_qt(view().overview.describe()));
  ops_->show_levels({{present::report_table(profile, report), {"event"}}}, {{"min_ms", ""},
                                                                            {"max_ms", ""},
                                                                            {"ave_ms", ""},
                                                                            {"create_ms", ""},
                                                                            {"cache_hits", ""},
                                                                            {"cache_misses", ""},
                                                                            {"gflop_per_s", ""},
                                                                            {"gb_per_s", ""},
                                                                            {"peak_share", ""},
                                                                            {"page_faults", ""},
                                                                            {"reorder_ms", ""},
                                                                            {"allocated_mb", ""}});
  ops_->select_first();
  fill_split();
  fill_findings();
  return {};
}

void SummaryPage::fill_split() {
  const TimeSplit& split = whole_report().split;
  const Profile& profile = view().document->profile();
  const bool is_known = profile.trace.has_compute || profile.nesting.has_ops();
  split_card_->setVisible(is_known);
  if (!is_known) return;
  std::vector<Plot::Series> series;
  constexpr double kLeastShare = 0.01;  // so that the legend has room
  for (const auto& [part, ms] : split.ms) {
    if (profile.nesting.has_ops() && ms < kLeastShare * split.all_ms) continue;
    series.push_back({to_qt(present::part_name(part)), ink_of_part(part), {ms}});
  }
  constexpr size_t kMostWithTimes = 5;
  for (Plot::Series& part : series) {
    const double ms = part.values.front();
    const std::string share = format_percent(ratio(ms, split.all_ms).value_or(0));
    part.name +=
        to_qt(series.size() > kMostWithTimes ? " " + share
                                             : fmt::format(" {} ({})", format_duration(ms), share));
  }
  split_card_->set_title(QString("Where the time goes: %1%2")
                             .arg(split.is_per_step ? "ms per steady step (mean)" : "total ms",
                                  view().without_facet ? ", without the filter" : ""));
  split_->show_parts(series);
}

void SummaryPage::fill_findings() {
  const auto& [advice, problem] = view().document->advice;
  auto* list = new QWidget;
  auto* layout = new QVBoxLayout(list);
  layout->setContentsMargins(0, 0, 6, 0);
  finding_cards_.clear();
  for (const Finding& finding : advice.findings)
    layout->addWidget(finding_cards_.emplace_back(finding_card(finding)));
  if (advice.findings.empty()) {
    layout->addWidget(plain_label(problem.empty() ? "No rule found waste worth removing."
                                                  : "None: " + prose(problem) + "."));
  }
  layout->addStretch(1);
  findings_->setWidget(list);
}

QWidget* SummaryPage::finding_card(const Finding& finding) {
  const Profile& profile = view().document->profile();
  auto* card = new Card(to_qt(finding.id));
  card->add_content(plain_label(to_qt(present::saving_text(profile, finding)), true), 0);
  card->add_content(
      plain_label(prose(present::evidence_text(finding)) +
                  (finding.where.names.empty() ? "" : "\nWhere: " + to_qt(finding.where.text()))),
      0);
  for (const present::FixOption& option : present::fix_options(profile, finding))
    card->add_content(new FixBlock(option), 0);
  card->add_button("Show rows", "Go to the rows behind this finding",
                   [this, rows = finding.rows] { emit link_followed(rows); });
  if (!finding.events.empty()) {
    const ToEvents link{to_qt(finding.id), {view().document, &finding.events}};
    card->add_button("Show events", "Mark its events on the timeline",
                     [this, link] { emit link_followed(link); });
  }
  return card;
}

}  // namespace opscope::gui
