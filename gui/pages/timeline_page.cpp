#include "gui/pages/timeline_page.hpp"

#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"
#include "gui/widgets/timeline_view.hpp"

namespace opscope::gui {

TimelinePage::TimelinePage() : timeline_(new TimelineView) {
  QLabel* details = plain_label();
  details->setObjectName("details");
  details->setAlignment(Qt::AlignTop);
  details->setFixedHeight(2 * fontMetrics().lineSpacing() + 4);
  connect(timeline_, &TimelineView::event_described, details, [details](const QString& text) {
    details->setText(text.isEmpty()
                         ? "Click an event, or reach it with the arrow keys, for its details."
                         : text);
  });
  QLabel* keys = plain_label(
      "Zoom: Ctrl+wheel, W, S, F (selection), Home (all).   Pan: Shift+drag, A, D.   Filter the "
      "other pages: drag, or Enter for what is in view; Esc clears.");
  keys->setForegroundRole(QPalette::PlaceholderText);
  set_parts(
      {{new ChartCard("Timeline", timeline_->viewport(), timeline_), 1}, {details, 0}, {keys, 0}});
  setFocusProxy(timeline_);
}

std::string TimelinePage::fill() {
  timeline_->show_view(view());
  const Trace& trace = view().document->profile().trace;
  if (trace.is_summary())
    return "a timeline needs events, and this is a summary table with totals only";
  return trace.events.size() == 0 ? "the trace has no events; the summary's warnings say why" : "";
}

}  // namespace opscope::gui
