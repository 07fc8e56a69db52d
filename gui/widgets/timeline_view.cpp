#include "gui/widgets/timeline_view.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "gui/text.hpp"
#include "profiler/present/plain_words.hpp"

namespace opscope::gui {
namespace {

constexpr double kScrollSteps = 1e6;
constexpr double kZoomStep = 1.5;

}  // namespace

TimelineView::TimelineView() {
  setFrameShape(QFrame::NoFrame);
  setFocusPolicy(Qt::StrongFocus);
  connect(horizontalScrollBar(), &QScrollBar::actionTriggered, this, [this] {
    painter_.scale.show(horizontalScrollBar()->sliderPosition() / kScrollSteps * scale().total_ns,
                        scale().length_ns);
    viewport()->update();
  });
}

void TimelineView::show_view(const View& view) {
  if (document_ != view.document) {
    document_ = view.document;
    const auto total_ns = static_cast<double>(document_->timeline->end_ns());
    painter_ = {&document_->profile(), document_->timeline.get(), {total_ns, 0, total_ns}};
    choose(std::nullopt);
  }
  painter_.range = view.selection.time;
  refresh();
}

void TimelineView::refresh() {
  if (!document_) return;
  painter_.scale.left = TimelinePainter::kGutter;
  painter_.scale.width = std::max(viewport()->width() - TimelinePainter::kGutter - 2, 1);
  const auto page = static_cast<int>(kScrollSteps * scale().length_ns / scale().total_ns);
  horizontalScrollBar()->setRange(0, static_cast<int>(kScrollSteps) - page);
  horizontalScrollBar()->setPageStep(std::max(page, 1));
  horizontalScrollBar()->setSingleStep(std::max(page / 10, 1));
  horizontalScrollBar()->setValue(
      static_cast<int>(kScrollSteps * scale().first_ns / scale().total_ns));
  const int visible =
      (viewport()->height() - TimelinePainter::kHeader) / TimelinePainter::kTrackHeight;
  verticalScrollBar()->setRange(
      0, std::max(static_cast<int>(painter_.index->tracks().size()) - std::max(visible, 1), 0));
  verticalScrollBar()->setPageStep(visible);
  viewport()->update();
}

std::optional<TimelineView::Place> TimelineView::place_at(QPoint point) const {
  if (!document_ || point.y() < TimelinePainter::kHeader || point.x() < TimelinePainter::kGutter)
    return std::nullopt;
  const size_t track =
      static_cast<size_t>(painter_.first_track) +
      static_cast<size_t>((point.y() - TimelinePainter::kHeader) / TimelinePainter::kTrackHeight);
  if (track >= painter_.index->tracks().size()) return std::nullopt;
  const size_t later = painter_.index->tracks()[track].first_from(scale().ns_at(point.x() + 1));
  if (later == 0 || painter_.profile->trace.events.end_ns(event_at({track, later - 1})) <
                        scale().ns_at(point.x() - 1))
    return std::nullopt;
  return Place{track, later - 1};
}

QString TimelineView::describe(uint32_t event) const {
  const Profile& profile = *painter_.profile;
  const Event details = profile.trace.events[event];
  std::string text = painter_.name_of(event) + ", " + format_duration(details.duration_ms);
  if (details.cache != CacheState::Unknown)
    text += ", cache " + std::string(to_string(details.cache));
  if (const uint32_t layer = profile.nesting.layer_label(event); layer != kNone)
    text += ", in " + profile.trace.labels[layer].layer;
  if (const Step* step = profile.steps.of(event)) text += ", step " + std::to_string(step->index);
  return to_qt(is_primitive(details.kind)
                   ? text + "\n" + present::in_plain_words(profile.trace.descriptor(event))
                   : text);
}

void TimelineView::choose(const std::optional<Place>& place) {
  chosen_ = place;
  painter_.chosen = place ? event_at(*place) : kNone;
  emit event_described(place ? describe(painter_.chosen) : QString());
}

void TimelineView::step_through_events(int tracks, int positions) {
  const auto& all = painter_.index->tracks();
  if (all.empty()) return;
  const auto moved = [](size_t index, int by, size_t count) {
    return static_cast<size_t>(
        std::clamp<int64_t>(static_cast<int64_t>(index) + by, 0, static_cast<int64_t>(count) - 1));
  };
  const int64_t from_ns =
      chosen_ ? all[chosen_->track].start_ns[chosen_->position] : scale().ns_at(scale().left);
  const size_t track = chosen_ ? moved(chosen_->track, tracks, all.size()) : 0;
  size_t position = chosen_ && track == chosen_->track
                        ? chosen_->position
                        : all[track].first_from(from_ns + (tracks < 0 ? 1 : 0));
  position = moved(position,
                   chosen_ && track < chosen_->track ? -1
                   : chosen_                         ? positions
                                                     : 0,
                   all[track].events.size());
  choose(Place{track, position});
  const double x = scale().x_of(all[track].start_ns[position]);
  if (x < scale().left || x > scale().left + scale().width)
    painter_.scale.pan(x - scale().left - scale().width / 2);
  const int row = static_cast<int>(track);
  verticalScrollBar()->setValue(std::clamp(
      verticalScrollBar()->value(), std::min(row - verticalScrollBar()->pageStep() + 1, row), row));
}

void TimelineView::zoom_to_selection() {
  const Events& events = painter_.profile->trace.events;
  auto target = painter_.range.value_or(Selection::TimeRange{0, painter_.index->end_ns()});
  if (chosen_) target = {events.start_ns[painter_.chosen], events.end_ns(painter_.chosen)};
  const auto length_ns = static_cast<double>(target.end_ns - target.start_ns);
  painter_.scale.show(static_cast<double>(target.start_ns) - length_ns / 20, 1.1 * length_ns);
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
  painter_.first_track = verticalScrollBar()->value();
  QPainter painter(viewport());
  painter_.paint(painter, viewport()->rect());
}

void TimelineView::resizeEvent(QResizeEvent* /*event*/) { refresh(); }

void TimelineView::wheelEvent(QWheelEvent* event) {
  const QPointF notches = QPointF(event->angleDelta()) / 120;
  const bool scrolls_threads = verticalScrollBar()->maximum() > 0 &&
                               event->modifiers() == Qt::NoModifier && notches.x() == 0;
  if (scrolls_threads) return QAbstractScrollArea::wheelEvent(event);
  if (notches.x() != 0 || event->modifiers().testFlag(Qt::ShiftModifier)) {
    painter_.scale.pan(-(notches.x() + notches.y()) * scale().width / 10);
  } else {
    painter_.scale.zoom(std::pow(kZoomStep, notches.y()), event->position().x());
  }
  refresh();
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
  if (!document_) return;
  TimeScale& scale = painter_.scale;
  const double middle = scale.left + scale.width / 2;
  switch (event->key()) {
    case Qt::Key_W:
    case Qt::Key_Plus: scale.zoom(kZoomStep, middle); break;
    case Qt::Key_S:
    case Qt::Key_Minus: scale.zoom(1 / kZoomStep, middle); break;
    case Qt::Key_A: scale.pan(-scale.width / 5); break;
    case Qt::Key_D: scale.pan(scale.width / 5); break;
    case Qt::Key_F: zoom_to_selection(); break;
    case Qt::Key_Home: scale.show(0, scale.total_ns); break;
    case Qt::Key_Left: step_through_events(0, -1); break;
    case Qt::Key_Right: step_through_events(0, 1); break;
    case Qt::Key_Up: step_through_events(-1, 0); break;
    case Qt::Key_Down: step_through_events(1, 0); break;
    case Qt::Key_Enter:
    case Qt::Key_Return:
      emit range_chosen({{scale.ns_at(scale.left), scale.ns_at(scale.left + scale.width), true}});
      break;
    case Qt::Key_Escape:
      choose(std::nullopt);
      if (painter_.range) emit range_chosen(std::nullopt);
      break;
    default: return QAbstractScrollArea::keyPressEvent(event);
  }
  refresh();
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
  pressed_at_ = event->pos();
  is_dragging_ = false;
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
  constexpr int kSlack = 4;
  if (!document_ || event->buttons() == Qt::NoButton) return;
  if (!event->buttons().testFlag(Qt::LeftButton) ||
      event->modifiers().testFlag(Qt::ShiftModifier)) {
    painter_.scale.pan(std::exchange(pressed_at_, event->pos()).x() - event->pos().x());
  } else if (is_dragging_ || std::abs(event->pos().x() - pressed_at_.x()) > kSlack) {
    is_dragging_ = true;
    const auto [from, to] = std::minmax({event->pos().x(), pressed_at_.x()});
    painter_.range = {std::max<int64_t>(scale().ns_at(from), 0),
                      std::max<int64_t>(scale().ns_at(to), 0) + 1, true};
  }
  refresh();
}

void TimelineView::mouseReleaseEvent(QMouseEvent* event) {
  if (!document_ || event->button() != Qt::LeftButton) return;
  choose(is_dragging_ ? std::nullopt : place_at(event->pos()));
  if (std::exchange(is_dragging_, false)) emit range_chosen(painter_.range);
  refresh();
}

bool TimelineView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QAbstractScrollArea::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto place = place_at(help->pos());
  QToolTip::showText(help->globalPos(), place ? as_html(describe(event_at(*place))) : "", this);
  return true;
}

}  // namespace opscope::gui
