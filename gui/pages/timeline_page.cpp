#include "gui/pages/timeline_page.hpp"

#include <QHBoxLayout>
#include <QSpinBox>
#include <QToolButton>

#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"
#include "gui/widgets/search_box.hpp"
#include "gui/widgets/timeline_view.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

TimelinePage::TimelinePage()
    : timeline_(new TimelineView),
      step_(new QSpinBox),
      step_controls_(step_controls()),
      search_(new SearchBox("the timeline", timeline_)),
      matches_(plain_label()),
      search_job_(new Job(this)) {
  QLabel* details = plain_label();
  details->setObjectName("details");
  details->setAlignment(Qt::AlignTop);
  details->setFixedHeight(2 * fontMetrics().lineSpacing() + 4);
  connect(timeline_, &TimelineView::event_described, details, [details](const QString& text) {
    details->setText(text.isEmpty()
                         ? "Click an event, or reach it with the arrow keys, for its details."
                         : text);
  });
  matches_->setObjectName("matches");
  matches_->setWordWrap(false);
  auto* card = new ChartCard("Timeline", timeline_->viewport(), timeline_);
  for (QWidget* control : std::initializer_list<QWidget*>{matches_, search_, step_controls_})
    card->add_control(control);
  connect(search_, &QLineEdit::textChanged, this, &TimelinePage::search);
  connect(search_, &QLineEdit::returnPressed, this, [this] { timeline_->go_to_mark(0); });
  set_parts(
      {{card, 1},
       {details, 0},
       {hint_label(
            "Steps: Page Up, Page Down, T (typical).   Zoom: Ctrl+wheel, W, S, F (selection), "
            "Home (all).   Pan: Shift+drag, A, D.   Next match: N, Shift+N.\nNarrow the other "
            "pages: click a step or press Space; drag, or press Enter for what is in view. Esc "
            "clears."),
        0}});
  set_main_part(timeline_);
}

QWidget* TimelinePage::step_controls() {
  auto* controls = new QWidget;
  auto* row = new QHBoxLayout(controls);
  row->setContentsMargins(8, 0, 0, 0);
  row->setSpacing(2);
  const auto add_button = [&](const QString& text, const QString& name, const auto& action) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setToolTip(name);
    button->setAccessibleName(name);
    connect(button, &QToolButton::clicked, this, action);
    row->addWidget(button);
  };
  step_->setPrefix("Step ");
  step_->setAccessibleName("Step");
  step_->setButtonSymbols(QSpinBox::NoButtons);
  step_->setKeyboardTracking(false);
  add_button("‹", "Previous step", [this] { timeline_->show_step(step_->value() - 1); });
  row->addWidget(step_);
  add_button("›", "Next step", [this] { timeline_->show_step(step_->value() + 1); });
  add_button("Typical", "The steady step of median length",
             [this] { timeline_->show_typical_step(); });
  connect(step_, &QSpinBox::valueChanged, timeline_, &TimelineView::show_step);
  connect(timeline_, &TimelineView::step_shown, this, [this](uint32_t index) {
    const QSignalBlocker only_shows(step_);
    step_->setMaximum(static_cast<int>(timeline_->steps().size()) - 1);
    step_->setValue(static_cast<int>(index));
  });
  return controls;
}

void TimelinePage::mark(const ToEvents& marks) {
  timeline_->mark(marks.events);
  if (!marks.events) return matches_->clear();
  double ms = 0;
  for (const uint32_t event : *marks.events)
    ms += view().document->profile().trace.events.duration_ms[event];
  matches_->setText(to_qt(counted(marks.events->size(), "event") + ", " + format_duration(ms)) +
                    " in all");
}

void TimelinePage::search(const QString& text) {
  search_job_->cancel();
  if (text.isEmpty()) return mark({});
  search_job_->start([this, document = view().document, text](JobState&) {
    const ToEvents found{text, std::make_shared<std::vector<uint32_t>>(
                                   events_matching(document->profile(), text.toStdString()))};
    return [this, found] {
      mark(found);
      // Enter was pressed before the search had ended.
      if (timeline_->hasFocus()) timeline_->go_to_mark(0);
    };
  });
}

void TimelinePage::show_events(const ToEvents& link) {
  // The box names the marks, and clearing it takes them away.
  search_->setText(link.name);
  search_->home(false);
  search_job_->cancel();
  mark(link);
  timeline_->go_to_mark(0);
}

std::string TimelinePage::fill() {
  if (std::exchange(searched_, view().document.get()) != view().document.get()) search_->clear();
  timeline_->show_view(view());
  step_controls_->setVisible(!timeline_->steps().empty());
  const Trace& trace = view().document->profile().trace;
  if (trace.is_summary())
    return "a timeline needs events, and this is a summary table with totals only";
  return trace.events.size() == 0 ? "the trace has no events; the summary's warnings say why" : "";
}

}  // namespace opscope::gui
