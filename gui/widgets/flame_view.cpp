#include "gui/widgets/flame_view.hpp"

#include <QKeyEvent>
#include <QPainter>
#include <QToolTip>

#include "gui/text.hpp"
#include "gui/widgets/box_label.hpp"
#include "gui/widgets/legend.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/support/statistics.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

constexpr int kLowestFrame = 24, kTallestFrame = 150, kLegendHeight = 26;

}  // namespace

FlameView::FlameView() { setFocusPolicy(Qt::StrongFocus); }

void FlameView::show_graph(FlameGraph graph, Mode mode) {
  graph_ = std::move(graph);
  mode_ = mode;
  zoomed_ = 0;
  lay_out();
  choose(0);
}

double FlameView::width_ms(uint32_t frame) const {
  return mode_ == Mode::ChangeFromBefore ? graph_.frames[frame].before_ms : graph_.frames[frame].ms;
}

void FlameView::lay_out() {
  start_ms_.assign(graph_.frames.size(), 0);
  depths_.assign(graph_.frames.size(), 0);
  for (uint32_t frame = 0; frame < graph_.frames.size(); ++frame) {
    auto& children = graph_.frames[frame].children;
    std::erase_if(children, [&](uint32_t child) { return width_ms(child) <= 0; });
    double start_ms = start_ms_[frame];
    for (const uint32_t child : children) {
      start_ms_[child] = std::exchange(start_ms, start_ms + width_ms(child));
      depths_[child] = depths_[frame] + 1;
    }
  }
  levels_ = std::ranges::max(depths_) + 1;
  setMinimumHeight(kLegendHeight + levels_ * kLowestFrame);
}

bool FlameView::is_match(const FlameGraph::Frame& frame) const {
  return to_qt(frame.layer.empty() ? frame.name : frame.layer)
      .contains(wanted_, Qt::CaseInsensitive);
}

QString FlameView::search(const QString& text) {
  wanted_ = text.trimmed();
  update();
  if (wanted_.isEmpty()) return {};
  std::vector<bool> is_counted(graph_.frames.size());
  double ms = 0;
  uint64_t count = 0;
  for (uint32_t index = 1; index < graph_.frames.size(); ++index) {
    const FlameGraph::Frame& frame = graph_.frames[index];
    is_counted[index] = is_counted[frame.parent];
    if (is_counted[index] || width_ms(index) <= 0 || !is_match(frame)) continue;
    is_counted[index] = true;
    ms += width_ms(index);
    ++count;
  }
  return to_qt(counted(count, "match", "matches") + ": " + format_duration(ms) + " (" +
               format_percent(ratio(ms, width_ms(0)).value_or(0)) + ")");
}

QRectF FlameView::box_of(uint32_t frame) const {
  if (width_ms(frame) <= 0 || width_ms(zoomed_) <= 0) return {};
  const int frame_height =
      std::clamp((height() - kLegendHeight) / levels_, kLowestFrame, kTallestFrame);
  const double scale = width() / width_ms(zoomed_);
  return QRectF((start_ms_[frame] - start_ms_[zoomed_]) * scale,
                kLegendHeight + depths_[frame] * frame_height, width_ms(frame) * scale,
                frame_height) &
         QRectF(rect());
}

std::optional<uint32_t> FlameView::frame_at(QPointF point) const {
  for (uint32_t frame = 0; frame < graph_.frames.size(); ++frame) {
    if (box_of(frame).contains(point)) return frame;
  }
  return std::nullopt;
}

QString FlameView::describe(uint32_t index) const {
  const FlameGraph::Frame& frame = graph_.frames[index];
  const std::string unit = graph_.is_per_step ? " a step" : "";
  const std::string name = (frame.layer.empty() ? frame.name : frame.layer) + ": ";
  if (mode_ != Mode::OneRun)
    return to_qt(name + format_duration(frame.before_ms) + " to " + format_duration(frame.ms) +
                 unit);
  const double all_ms = graph_.frames[0].ms;
  return to_qt(name + format_duration(frame.ms) + unit +
               (all_ms > 0 ? " (" + format_percent(frame.ms / all_ms) + " of all)" : ""));
}

QColor FlameView::fill_of(const FlameGraph::Frame& frame) const {
  constexpr std::array kInks{Ink::Range,    Ink::Op,     Ink::Compute, Ink::Reorder,
                             Ink::Creation, Ink::Python, Ink::Native};
  if (mode_ == Mode::OneRun) return colour(kInks.at(static_cast<size_t>(frame.kind)));
  const double change = (frame.ms - frame.before_ms) / std::max(frame.ms, frame.before_ms);
  const QColor from = colour(Ink::Range), to = colour(change < 0 ? Ink::Faster : Ink::Slower);
  const auto mixed = [&](int a, int b) { return a + static_cast<int>((b - a) * std::abs(change)); };
  return {mixed(from.red(), to.red()), mixed(from.green(), to.green()),
          mixed(from.blue(), to.blue())};
}

void FlameView::paintEvent(QPaintEvent* /*event*/) {
  constexpr double kNarrowestDrawn = 0.3;
  QPainter painter(this);
  painter.fillRect(rect(), palette().base());
  if (mode_ == Mode::OneRun) {
    draw_legend(painter, {2, 2},
                {{"layer", Ink::Range},
                 {"op", Ink::Op},
                 {"primitive", Ink::Compute},
                 {"reorder", Ink::Reorder},
                 {"creation", Ink::Creation},
                 {"Python function", Ink::Python},
                 {"native function", Ink::Native}});
  } else {
    draw_legend(painter, {2, 2},
                {{"faster, or gone", Ink::Faster},
                 {"the same", Ink::Range},
                 {"slower, or new", Ink::Slower}});
  }
  for (uint32_t index = 0; index < graph_.frames.size(); ++index) {
    const QRectF box = box_of(index);
    if (box.width() < kNarrowestDrawn) continue;
    const FlameGraph::Frame& frame = graph_.frames[index];
    QColor fill = fill_of(frame);
    const bool is_faint = !wanted_.isEmpty() && !is_match(frame);
    if (is_faint) fill.setAlpha(50);
    painter.fillRect(box.adjusted(0, 1, box.width() > 3 ? -1 : 0, -1), fill);
    const double ms = mode_ == Mode::OneRun ? frame.ms : frame.ms - frame.before_ms;
    painter.setPen(is_faint ? palette().color(QPalette::PlaceholderText) : text_on(fill));
    // A layer's path is also in the frames above it.
    const bool has_room =
        !frame.layer.empty() && fontMetrics().horizontalAdvance(to_qt(frame.layer)) + 6 <
                                    std::max(box.width(), box.height());
    draw_box_label(painter, box, to_qt(has_room ? frame.layer : short_op_name(frame.name)),
                   (mode_ == Mode::OneRun ? ""
                    : ms < 0              ? "−"
                                          : "+") +
                       to_qt(format_duration(std::abs(ms))));
  }
  painter.setPen(QPen(palette().color(QPalette::Text), 2));
  if (chosen_ != 0) painter.drawRect(box_of(chosen_).adjusted(1, 1, -1, -1));
}

void FlameView::choose(uint32_t frame) {
  chosen_ = frame;
  if (box_of(frame).width() < 1 || depths_[frame] < depths_[zoomed_]) zoomed_ = frame;
  emit described(describe(frame));
  update();
}

uint32_t FlameView::neighbour(int by) const {
  if (chosen_ == 0) return 0;
  const auto& siblings = graph_.frames[graph_.frames[chosen_].parent].children;
  const auto place = std::ranges::find(siblings, chosen_) - siblings.begin() + by;
  return siblings[static_cast<size_t>(std::clamp<ptrdiff_t>(place, 0, std::ssize(siblings) - 1))];
}

void FlameView::mousePressEvent(QMouseEvent* event) {
  if (const auto frame = frame_at(event->position())) choose(*frame);
}

void FlameView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const auto frame = frame_at(event->position())) choose(zoomed_ = *frame);
}

void FlameView::keyPressEvent(QKeyEvent* event) {
  const FlameGraph::Frame& frame = graph_.frames[chosen_];
  switch (event->key()) {
    case Qt::Key_Left: return choose(neighbour(-1));
    case Qt::Key_Right: return choose(neighbour(1));
    case Qt::Key_Up: return choose(chosen_ == 0 ? 0 : frame.parent);
    case Qt::Key_Down:
      if (!frame.children.empty())
        choose(
            std::ranges::max(frame.children, {}, [&](uint32_t child) { return width_ms(child); }));
      return;
    case Qt::Key_F: return choose(zoomed_ = chosen_);
    case Qt::Key_Home:
    case Qt::Key_Escape: return choose(0);
    case Qt::Key_Enter:
    case Qt::Key_Return: return emit activated();
    default: QWidget::keyPressEvent(event);
  }
}

bool FlameView::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip) return QWidget::event(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  const auto frame = frame_at(help->pos());
  QToolTip::showText(help->globalPos(), frame ? as_html(describe(*frame)) : "", this);
  return true;
}

}  // namespace opscope::gui
