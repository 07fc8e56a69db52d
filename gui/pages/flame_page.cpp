#include "gui/pages/flame_page.hpp"

#include <QComboBox>
#include <QScrollArea>

#include "gui/text.hpp"
#include "gui/widgets/cards.hpp"
#include "gui/widgets/flame_view.hpp"
#include "gui/widgets/search_box.hpp"
#include "profiler/present/comparison.hpp"

namespace opscope::gui {
namespace {

/// An op that only changed its name would otherwise look like pure gain, or pure loss.
std::string undrawn_text(const FlameGraph& graph, FlameView::Mode mode) {
  const bool is_of_before = mode == FlameView::Mode::ChangeFromBefore;
  const auto is_drawn = [&](const auto& frame) {
    return (is_of_before ? frame.before_ms : frame.ms) > 0;
  };
  double ms = 0;
  for (const FlameGraph::Frame& frame : graph.frames) {
    if (frame.parent != kNone && !is_drawn(frame) && is_drawn(graph.frames[frame.parent]))
      ms += frame.ms + frame.before_ms;
  }
  return ms > 0 ? ". Not drawn: " + format_duration(ms) +
                      (is_of_before ? " that is new" : " that is gone")
                : "";
}

}  // namespace

FlamePage::FlamePage()
    : flame_(new FlameView),
      card_(new ChartCard("Flame graph", flame_, scrolling(flame_))),
      mode_(new QComboBox),
      details_(plain_label()),
      matches_(plain_label()),
      search_(new SearchBox("the flame graph", flame_)),
      job_(new Job(this)) {
  details_->setObjectName("details");
  mode_->setAccessibleName("What to show");
  // In the order of FlameView::Mode.
  mode_->addItems({"After alone", "Change, as wide as before", "Change, as wide as after"});
  mode_->setCurrentIndex(static_cast<int>(FlameView::Mode::ChangeFromBefore));
  matches_->setObjectName("matches");
  matches_->setWordWrap(false);
  for (QWidget* control : std::initializer_list<QWidget*>{matches_, search_, mode_})
    card_->add_control(control);
  connect(search_, &QLineEdit::textChanged, this,
          [this](const QString& text) { matches_->setText(flame_->search(text)); });
  card_->add_button("Show rows", "Go to the chosen frame's rows", [this] { open_rows(); });
  set_parts(
      {{card_, 1},
       {details_, 0},
       {hint_label("Choose: click, arrow keys.   Zoom: double click, F; Esc for all.   Its rows: "
                   "Enter.   Layers show if the program was recorded with --layers, and functions "
                   "with --stacks."),
        0}});
  set_main_part(flame_);
  connect(mode_, &QComboBox::currentIndexChanged, this, &FlamePage::rebuild);
  connect(flame_, &FlameView::described, details_, &QLabel::setText);
  connect(flame_, &FlameView::activated, this, &FlamePage::open_rows);
  connect(job_, &Job::failed, this, [this](const QString& message) {
    flame_->show_graph({}, FlameView::Mode::OneRun);
    details_->setText(prose(message.toStdString()));
  });
}

std::string FlamePage::fill() {
  mode_->setVisible(!view().document->before.empty());
  rebuild();
  const Trace& trace = view().document->profile().trace;
  return trace.events.size() == 0 && !trace.is_summary() ? "the trace has no events" : "";
}

QString FlamePage::caption() const {
  return view().document->before.empty() || mode_->currentIndex() == 0 ? view().document->run_name()
                                                                       : view().document->title();
}

void FlamePage::rebuild() {
  using Mode = FlameView::Mode;
  const Mode mode =
      view().document->before.empty() ? Mode::OneRun : static_cast<Mode>(mode_->currentIndex());
  card_->set_caption(mode == Mode::OneRun ? headline() : "", caption());
  job_->start([this, view = shared_view(), mode](JobState&) {
    const Runs before = runs_of(view->document->before), after = runs_of(view->document->after);
    const Comparison compared = mode == Mode::OneRun ? Comparison() : compare(before, after);
    FlameGraph graph = mode == Mode::OneRun ? flame_graph(*after.front(), view->overview)
                                            : flame_graph(before, after, compared.is_per_step);
    const std::string scope = mode == Mode::OneRun ? view->overview.describe()
                              : graph.is_per_step  ? "the steady steps"
                                                   : "the whole runs";
    return [this, graph = std::move(graph), mode, scope,
            headline = present::comparison_headline(compared),
            has_stacks = !after.front()->trace.activity.frames.empty()] {
      card_->set_title(to_qt(std::string(has_stacks ? "Time in ops, and sampled outside them: "
                                                    : "Time in ops and primitives: ") +
                             (graph.is_per_step ? "the mean over " : "the total in ") + scope +
                             undrawn_text(graph, mode)));
      flame_->show_graph(graph, mode);
      matches_->setText(flame_->search(search_->text()));
      if (mode != Mode::OneRun) card_->set_caption(remarks_text({headline}), caption());
    };
  });
}

void FlamePage::open_rows() {
  const FlameGraph::Frame& frame = flame_->chosen();
  if (frame.parent == kNone) return emit link_followed(FindingRows());
  if (frame.kind == FlameGraph::Kind::Layer)
    return emit link_followed(FindingRows(ReportRows{GroupKey::Layer, {frame.layer}}));
  if (frame.kind == FlameGraph::Kind::Python || frame.kind == FlameGraph::Kind::Native)
    return emit link_followed(FindingRows(ReportRows{GroupKey::Function}));
  if (frame.kind == FlameGraph::Kind::Creation) return emit link_followed(FindingRows(MissRows()));
  emit link_followed(
      ToOpRow{frame.kind == FlameGraph::Kind::Op ? GroupKey::Op : GroupKey::Primitive, frame.name});
}

}  // namespace opscope::gui
