#include "gui/widgets/timeline_view.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>

#include "gui/text.hpp"
#include "profiler/analysis/report/step_timeline.hpp"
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
    if (document_) lay_out_rows();
    viewport()->update();
  });
}

void TimelineView::show_view(const View& view) {
  if (document_ != view.document) {
    document_ = view.document;
    const auto total_ns = static_cast<double>(document_->timeline->end_ns());
    painter_ = {&document_->profile(), document_->timeline.get(), {total_ns, 0, total_ns}};
    marked_.reset();
    chosen_step_.reset();
    choose(std::nullopt);
    show_typical_step();
  }
  painter_.range = view.selection.time;
  if ((chosen_step_ = view.narrowing.step))
    painter_.range = {steps()[*chosen_step_].start_ns, steps()[*chosen_step_].end_ns};
  refresh();
}

void TimelineView::zoom_to(int64_t start_ns, int64_t end_ns) {
  const auto length_ns = static_cast<double>(end_ns - start_ns);
  painter_.scale.show(static_cast<double>(start_ns) - length_ns / 20, 1.1 * length_ns);
  refresh();
}

void TimelineView::show_step(int64_t index) {
  if (steps().empty()) return;
  const Step& step =
      steps()[static_cast<size_t>(std::clamp<int64_t>(index, 0, std::ssize(steps()) - 1))];
  zoom_to(step.start_ns, step.end_ns);
  emit step_shown(step.index);  // a server's steps overlap, so another can be in the middle
  // Once a step is chosen, the other pages follow the picker.
  if (chosen_step_ && chosen_step_ != step.index) emit step_chosen(*(chosen_step_ = step.index));
}

void TimelineView::show_typical_step() {
  const Step* step = median_step(*painter_.profile);
  if (step != nullptr)
    step->lane == 0 ? show_step(step->index) : zoom_to(step->start_ns, step->end_ns);
}

const Step* TimelineView::step_near(int64_t ns) const {
  if (steps().empty()) return nullptr;
  const auto later = std::ranges::upper_bound(steps(), ns, {}, &Step::start_ns);
  if (later == steps().begin()) return &*later;
  const Step& earlier = *std::prev(later);
  return later != steps().end() && later->start_ns - ns < ns - earlier.end_ns ? &*later : &earlier;
}

void TimelineView::turn_steps(int by) {
  if (const Step* step = step_near(scale().ns_at(scale().left + scale().width / 2)))
    show_step(int64_t{step->index} + by);
}

void TimelineView::mark(std::shared_ptr<const std::vector<uint32_t>> events) {
  marked_ = std::move(events);
  painter_.marked = marked_.get();
  refresh();
}

void TimelineView::go_to_mark(int direction) {
  if (!marked_ || marked_->empty()) return;
  const Events& events = painter_.profile->trace.events;
  auto place = std::ranges::lower_bound(*marked_, painter_.chosen) - marked_->begin();
  if (chosen_ && direction != 0) {
    place += direction < 0 ? -1 : std::ranges::binary_search(*marked_, painter_.chosen) ? 1 : 0;
  } else {
    // The view's margin holds the end of the step before.
    const int64_t from_ns =
        scale().first_ns > 0 ? scale().ns_at(scale().left + scale().width / 23) : 0;
    place = std::ranges::lower_bound(*marked_, from_ns, {},
                                     [&](uint32_t event) { return events.start_ns[event]; }) -
            marked_->begin();
  }
  const uint32_t event =
      (*marked_)[static_cast<size_t>((place + std::ssize(*marked_)) % std::ssize(*marked_))];
  const auto& tracks = painter_.index->tracks();
  for (size_t track = 0; track < tracks.size(); ++track) {
    const auto found = std::ranges::lower_bound(tracks[track].events, event);
    if (found != tracks[track].events.end() && *found == event)
      reveal({track, static_cast<size_t>(found - tracks[track].events.begin())});
  }
  refresh();
}

void TimelineView::lay_out_rows() {
  painter_.choose_rows();
  const auto rows = static_cast<int>(painter_.rows.size());
  const int height = viewport()->height() - painter_.tracks_top();
  painter_.track_height = std::clamp(height / std::max(rows, 1), TimelinePainter::kLowestTrack,
                                     TimelinePainter::kTallestTrack);
  const int visible = height / painter_.track_height;
  verticalScrollBar()->setRange(0, std::max(rows - std::max(visible, 1), 0));
  verticalScrollBar()->setPageStep(visible);
}

size_t TimelineView::row_of(size_t track) const {
  return static_cast<size_t>(std::ranges::lower_bound(painter_.rows, track) -
                             painter_.rows.begin());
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
  lay_out_rows();
  if (const Step* step = step_near(scale().ns_at(scale().left + scale().width / 2)))
    emit step_shown(step->index);
  viewport()->update();
}

std::optional<TimelineView::Place> TimelineView::place_at(QPoint point) const {
  if (!document_ || point.y() < painter_.tracks_top() || point.x() < TimelinePainter::kGutter)
    return std::nullopt;
  const size_t row =
      static_cast<size_t>(painter_.first_row) +
      static_cast<size_t>((point.y() - painter_.tracks_top()) / painter_.track_height);
  if (row >= painter_.rows.size()) return std::nullopt;
  const size_t track = painter_.rows[row];
  const size_t later = painter_.index->tracks()[track].first_from(scale().ns_at(point.x() + 1));
  if (later == 0 || painter_.profile->trace.events.end_ns(event_at({track, later - 1})) <
                        scale().ns_at(point.x() - 1))
    return std::nullopt;
  return Place{track, later - 1};
}

QString TimelineView::describe(uint32_t event) const {
  return to_qt(present::describe_event(*painter_.profile, event, document_->namings));
}

void TimelineView::choose(const std::optional<Place>& place) {
  chosen_ = place;
  painter_.chosen = place ? event_at(*place) : kNone;
  emit event_described(place ? describe(painter_.chosen) : QString());
}

void TimelineView::step_through_events(int tracks, int positions) {
  const auto& all = painter_.index->tracks();
  const auto& rows = painter_.rows;
  if (all.empty()) return;
  const auto moved = [](size_t index, int by, size_t count) {
    return static_cast<size_t>(
        std::clamp<int64_t>(static_cast<int64_t>(index) + by, 0, static_cast<int64_t>(count) - 1));
  };
  const int64_t from_ns =
      chosen_ ? all[chosen_->track].start_ns[chosen_->position] : scale().ns_at(scale().left);
  size_t track = chosen_ ? chosen_->track : 0;
  if (!rows.empty() && (!chosen_ || tracks != 0))
    track = rows[chosen_ ? moved(row_of(track), tracks, rows.size()) : 0];
  size_t position = chosen_ && track == chosen_->track
                        ? chosen_->position
                        : all[track].first_from(from_ns + (tracks < 0 ? 1 : 0));
  position = moved(position,
                   chosen_ && track < chosen_->track ? -1
                   : chosen_                         ? positions
                                                     : 0,
                   all[track].events.size());
  reveal({track, position});
}

void TimelineView::reveal(const Place& place) {
  choose(place);
  const double x = scale().x_of(painter_.index->tracks()[place.track].start_ns[place.position]);
  if (x < scale().left || x > scale().left + scale().width)
    painter_.scale.pan(x - scale().left - scale().width / 2);
  lay_out_rows();
  const auto row = static_cast<int>(row_of(place.track));
  verticalScrollBar()->setValue(std::clamp(
      verticalScrollBar()->value(), std::min(row - verticalScrollBar()->pageStep() + 1, row), row));
}

void TimelineView::zoom_to_selection() {
  const Events& events = painter_.profile->trace.events;
  auto target = painter_.range.value_or(Selection::TimeRange{0, painter_.index->end_ns()});
  if (chosen_) target = {events.start_ns[painter_.chosen], events.end_ns(painter_.chosen)};
  zoom_to(target.start_ns, target.end_ns);
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
  painter_.first_row = verticalScrollBar()->value();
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
    case Qt::Key_PageUp: return turn_steps(-1);
    case Qt::Key_PageDown: return turn_steps(1);
    case Qt::Key_T: return show_typical_step();
    case Qt::Key_N: return go_to_mark(event->modifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
    case Qt::Key_Space:
      if (const Step* step = step_near(scale.ns_at(middle))) emit step_chosen(step->index);
      break;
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

/// An end near a step's edge snaps to it. On the row of steps, the range takes in whole ones.
Selection::TimeRange TimelineView::dragged_range(const QMouseEvent& event) const {
  constexpr double kSnapPixels = 8;
  const bool takes_whole_steps = pressed_at_.y() < TimelinePainter::kHeader;
  const auto snapped = [&](int x, int64_t Step::* outer_edge) {
    const int64_t ns = std::max<int64_t>(scale().ns_at(x), 0);
    const Step* step = step_near(ns);
    if (step == nullptr || event.modifiers().testFlag(Qt::ControlModifier)) return ns;
    const int64_t edge_ns = ns - step->start_ns < step->end_ns - ns ? step->start_ns : step->end_ns;
    if (std::abs(scale().x_of(edge_ns) - x) <= kSnapPixels) return edge_ns;
    return takes_whole_steps && ns > step->start_ns && ns < step->end_ns ? step->*outer_edge : ns;
  };
  const auto [from, to] = std::minmax({event.pos().x(), pressed_at_.x()});
  const int64_t start_ns = snapped(from, &Step::start_ns);
  return {start_ns, std::max(snapped(to, &Step::end_ns), start_ns + 1), true};
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
  constexpr int kSlack = 4;
  if (!document_ || event->buttons() == Qt::NoButton) return;
  if (!event->buttons().testFlag(Qt::LeftButton) ||
      event->modifiers().testFlag(Qt::ShiftModifier)) {
    painter_.scale.pan(std::exchange(pressed_at_, event->pos()).x() - event->pos().x());
  } else if (is_dragging_ || std::abs(event->pos().x() - pressed_at_.x()) > kSlack) {
    is_dragging_ = true;
    painter_.range = dragged_range(*event);
  }
  refresh();
}

void TimelineView::mouseReleaseEvent(QMouseEvent* event) {
  if (!document_ || event->button() != Qt::LeftButton) return;
  choose(is_dragging_ ? std::nullopt : place_at(event->pos()));
  const int y = event->pos().y();
  const Step* step = step_near(scale().ns_at(event->pos().x()));
  if (std::exchange(is_dragging_, false)) {
    emit range_chosen(painter_.range);
  } else if (step != nullptr && y >= TimelinePainter::kStepsTop && y < TimelinePainter::kHeader &&
             event->pos().x() >= TimelinePainter::kGutter && event->modifiers() == Qt::NoModifier) {
    zoom_to(step->start_ns, step->end_ns);
    emit step_chosen(step->index);
  }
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
