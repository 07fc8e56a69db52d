// From a row, a cell or a finding to the page that has more on it.

#include <QAction>
#include <QTabWidget>
#include "gui/main_window.hpp"
#include "gui/pages/cache_page.hpp"
#include "gui/pages/layouts_page.hpp"
#include "gui/pages/ops_page.hpp"
#include "gui/pages/summary_page.hpp"
#include "gui/pages/timeline_page.hpp"
#include "gui/text.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

void MainWindow::go_back() {
  const auto [from, narrowing] = history_.back();
  history_.pop_back();
  back_->setEnabled(!history_.empty());
  if (narrowing != narrowing_) narrow([earlier = narrowing](Narrowing& now) { now = earlier; });
  show_page(page_names()[tabs_->indexOf(from)]);
}

void MainWindow::follow(const Link& link) {
  auto* from = static_cast<Page*>(tabs_->currentWidget());
  history_.emplace_back(from, narrowing_);
  back_->setEnabled(true);
  // These two show the steady steps unasked, and the figures that were clicked must stay the same.
  Narrowing kept = narrowing_;
  kept.steady_only |=
      (from == page("summary") || from == page("flame")) && view_->overview.steady_only;
  // A finding is of the whole run, and its rows may lie outside what was chosen. Most misses are in
  // the warm-up.
  if (from == page("summary") && std::holds_alternative<FindingRows>(link))
    kept = {kept.steady_only && !std::holds_alternative<MissRows>(std::get<FindingRows>(link))};
  if (kept != narrowing_) narrow([&](Narrowing& now) { now = kept; });
  if (const auto* rows = std::get_if<FindingRows>(&link)) {
    show_rows(*rows);
  } else if (const auto* row = std::get_if<ToOpRow>(&link)) {
    findChild<OpsPage*>()->show_row_named(row->key, row->name);
    show_page("ops");
  } else if (const auto* conversions = std::get_if<ToConversions>(&link)) {
    findChild<LayoutsPage*>()->show_those_of(conversions->op);
    show_page("layouts");
  } else if (const auto* events = std::get_if<ToEvents>(&link)) {
    show_page("timeline");
    findChild<TimelinePage*>()->show_events(*events);
  } else {
    show_page("summary");
    findChild<SummaryPage*>()->show_finding(std::get<ToFinding>(link).index);
  }
}

void MainWindow::show_rows(const FindingRows& rows) {
  if (const auto* conversions = std::get_if<ConversionRows>(&rows)) {
    findChild<LayoutsPage*>()->search(conversions->cause ? to_qt(to_string(*conversions->cause))
                                                         : "");
    show_page("layouts");
  } else if (const auto* misses = std::get_if<MissRows>(&rows)) {
    findChild<CachePage*>()->search(misses->reason ? to_qt(to_string(*misses->reason)) : "");
    show_page("cache");
  } else {
    const auto& [key, names] = std::get<ReportRows>(rows);
    findChild<OpsPage*>()->show_grouping(
        key.value_or(default_group_key(view_->document->profile())), to_qt(join(names, "|")));
    show_page("ops");
  }
}

}  // namespace opscope::gui
