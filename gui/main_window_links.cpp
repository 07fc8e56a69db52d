// From a row, a cell or a finding to the page that has more on it.

#include "gui/main_window.hpp"
#include "gui/pages/cache_page.hpp"
#include "gui/pages/layouts_page.hpp"
#include "gui/pages/ops_page.hpp"
#include "gui/pages/summary_page.hpp"
#include "gui/pages/timeline_page.hpp"
#include "gui/text.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

void MainWindow::follow(const Link& link) {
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
  // A finding is of the whole run, and its rows may lie outside what was chosen.
  if (sender() == page("summary") && (narrowing_.time || narrowing_.step || narrowing_.facet))
    narrow([](Narrowing& narrowing) { narrowing = {narrowing.steady_only}; });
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
