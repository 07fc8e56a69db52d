#include "gui/widgets/timeline_painter.hpp"

#include "gui/text.hpp"
#include "gui/widgets/box_label.hpp"
#include "gui/widgets/legend.hpp"
#include "profiler/analysis/common/thread_use.hpp"
#include "profiler/present/plain_words.hpp"
#include "profiler/present/report.hpp"
#include "traces/frameworks/frameworks.hpp"

namespace opscope::gui {
namespace {

constexpr int kRulerTop = 22;
constexpr int kMarksHeight = 6;
constexpr int kNarrowestLabelled = 36;

using Part = TimeSplit::Part;

Ink ink_of(const Trace& trace, uint32_t event) {
  switch (trace.events.kind[event]) {
    case EventKind::Execution: {
      const Descriptor& kernel = trace.descriptor(event);
      return ink_of_part(kernel.is_reorder         ? Part::Conversions
                         : kernel.is_convolution() ? Part::Convolutions
                         : kernel.is_product()     ? Part::Products
                                                   : Part::OtherOps);
    }
    case EventKind::Creation: return Ink::Creation;
    case EventKind::Op: return ink_of_part(part_of(trace.label(event).op_class()));
    default: return Ink::Range;
  }
}

QColor role(QPalette::ColorRole which) { return QApplication::palette().color(which); }

void draw_label(QPainter& painter, const QRect& box, const QString& text) {
  painter.drawText(box.adjusted(3, 0, -2, 0), Qt::AlignVCenter,
                   painter.fontMetrics().elidedText(text, Qt::ElideRight, box.width() - 5));
}

}  // namespace

std::span<const Step> TimelinePainter::steps() const {
  const auto& all = profile->steps.all();
  return {all.begin(),
          std::ranges::partition_point(all, [](const Step& step) { return step.lane == 0; })};
}

void TimelinePainter::choose_rows() {
  rows = index->tracks_between(profile->trace.events, scale.ns_at(scale.left),
                               scale.ns_at(scale.left + scale.width));
}

void TimelinePainter::paint(QPainter& painter, const QRect& area) const {
  painter.fillRect(area, role(QPalette::Base));
  if (profile == nullptr) return;
  std::vector<std::pair<QString, Ink>> legend;
  for (const Part part :
       {Part::Convolutions, Part::Products, Part::Attention, Part::Normalization, Part::Pooling,
        Part::Activations, Part::OtherOps, Part::Conversions, Part::Creation})
    legend.emplace_back(to_qt(present::part_name(part)), ink_of_part(part));
  legend.emplace_back("layer or range", Ink::Range);
  draw_legend(painter, {4, 2}, legend);
  paint_ruler(painter, area);
  paint_steps(painter, area);
  if (has_cores()) paint_cores(painter);
  if (marked != nullptr) paint_marks(painter);
  for (auto row = static_cast<size_t>(first_row); row < rows.size() && top_of(row) < area.bottom();
       ++row) {
    const TimelineIndex::Track& track = index->tracks()[rows[row]];
    if (track.depth == 0 || row == static_cast<size_t>(first_row)) {
      painter.fillRect(0, top_of(row) - 1, area.width(), 1, role(QPalette::Mid));
      painter.setPen(role(QPalette::Text));
      draw_label(painter, {0, top_of(row), kGutter, kLowestTrack},
                 to_qt(present::thread_name(profile->trace, track.thread)));
    }
    paint_track(painter, track, top_of(row));
  }
  if (!range) return;
  const double from = std::clamp(scale.x_of(range->start_ns), scale.left, scale.left + scale.width);
  const double to = std::clamp(scale.x_of(range->end_ns), scale.left, scale.left + scale.width);
  QColor veil = role(QPalette::Base);
  veil.setAlpha(170);
  painter.fillRect(QRectF(scale.left, kStepsTop, from - scale.left, area.height()), veil);
  painter.fillRect(QRectF(to, kStepsTop, scale.left + scale.width - to, area.height()), veil);
  for (const double x : {from, to})
    painter.fillRect(QRectF(x, kStepsTop, 1, area.height()), role(QPalette::Text));
}

void TimelinePainter::paint_ruler(QPainter& painter, const QRect& area) const {
  constexpr double kTickSpacing = 110;
  const double tick_ns = scale.tick_ns(kTickSpacing);
  const int decimals = std::max(0, 6 - static_cast<int>(std::floor(std::log10(tick_ns) + 1e-9)));
  painter.setPen(role(QPalette::PlaceholderText));
  draw_label(painter, {0, kRulerTop, kGutter, kStepsTop - kRulerTop},
             profile->trace.has_clock ? "time (ms)" : "logged work (ms)");
  for (auto tick = static_cast<int64_t>(std::ceil(scale.first_ns / tick_ns));; ++tick) {
    const int64_t ns = tick * std::llround(tick_ns);
    const auto x = static_cast<int>(scale.x_of(ns));
    if (x > scale.left + scale.width) break;
    painter.fillRect(x, kRulerTop + 3, 1, area.height(), role(QPalette::AlternateBase));
    painter.fillRect(x, kRulerTop + 3, 1, kStepsTop - kRulerTop - 3, role(QPalette::Mid));
    const QString text = QString::number(to_ms(ns), 'f', decimals);
    if (x + 6 + painter.fontMetrics().horizontalAdvance(text) < area.right())
      painter.drawText(x + 4, kStepsTop - 5, text);
  }
}

void TimelinePainter::paint_steps(QPainter& painter, const QRect& area) const {
  constexpr int kClosestMarks = 6;
  const auto drawn = steps();
  if (drawn.empty()) return;
  painter.setPen(role(QPalette::PlaceholderText));
  draw_label(painter, {0, kStepsTop, kGutter, kHeader - kStepsTop - kMarksHeight}, "steps");
  const double right = scale.left + scale.width;
  for (double x = scale.left; x < right;) {
    const auto step = std::ranges::upper_bound(drawn, scale.ns_at(x), {}, &Step::end_ns);
    if (step == drawn.end() || scale.x_of(step->start_ns) >= right) break;
    const double from = std::max(scale.x_of(step->start_ns), x);
    x = std::min(std::max(scale.x_of(step->end_ns) + 1, from + kClosestMarks), right);
    const QRect box(static_cast<int>(from), kStepsTop + 1, static_cast<int>(x - from) - 1,
                    kHeader - kStepsTop - kMarksHeight - 3);
    painter.fillRect(box, role(step->steady ? QPalette::Highlight : QPalette::Mid));
    if (box.width() < kNarrowestLabelled / 2) continue;
    painter.fillRect(box.left(), kHeader, 1, area.height(), role(QPalette::Mid));
    painter.setPen(role(QPalette::Text));
    draw_label(
        painter, box,
        QString::number(step->index) + (step->steady || box.width() < 90 ? "" : " (warm-up)"));
  }
}

void TimelinePainter::paint_cores(QPainter& painter) const {
  const auto cores = cores_in_use(profile->trace.activity,
                                  {scale.ns_at(scale.left), scale.ns_at(scale.left + scale.width)},
                                  static_cast<size_t>(scale.width));
  const auto cpus =
      static_cast<double>(std::max<int64_t>(profile->trace.facts.cpus.only().value_or(1), 1));
  const double full = kCoresHeight - 6, bottom = tracks_top() - 3;
  for (size_t x = 0; x < cores.size(); ++x) {
    for (const auto& [ink, count] : {std::pair(Ink::Reorder, cores[x].working + cores[x].spinning),
                                     std::pair(Ink::Compute, cores[x].working)}) {
      const double height = full * std::min(count / cpus, 1.0);
      painter.fillRect(QRectF(scale.left + static_cast<double>(x), bottom - height, 1, height),
                       colour(ink));
    }
  }
  const int line = kCoresHeight / 3;
  painter.setPen(role(QPalette::PlaceholderText));
  draw_label(painter, {0, kHeader - 2, kGutter, line}, QString("cores, of %1").arg(cpus));
  draw_legend(painter, {4, kHeader - 3 + line}, {{"spinning", Ink::Reorder}});
  draw_legend(painter, {4, kHeader - 4 + 2 * line}, {{"working", Ink::Compute}});
}

/// In a strip of their own, where they show however small they are.
void TimelinePainter::paint_marks(QPainter& painter) const {
  const auto start_of = [&](uint32_t event) { return profile->trace.events.start_ns[event]; };
  auto next = marked->begin();
  for (double x = scale.left; x < scale.left + scale.width; x += 2) {
    next = std::ranges::lower_bound(next, marked->end(), scale.ns_at(x), {}, start_of);
    if (next == marked->end()) return;
    if (start_of(*next) <= scale.ns_at(x + 2))
      painter.fillRect(QRectF(x, kHeader - kMarksHeight - 1, 2, kMarksHeight - 1),
                       role(QPalette::Text));
  }
}

bool TimelinePainter::is_faint(uint32_t event) const {
  return marked != nullptr && !std::ranges::binary_search(*marked, event);
}

void TimelinePainter::paint_track(QPainter& painter, const TimelineIndex::Track& track,
                                  int top) const {
  const Trace& trace = profile->trace;
  std::array<QColor, static_cast<size_t>(Ink::Activations) + 1> colours;
  for (size_t i = 0; i < colours.size(); ++i) colours[i] = colour(static_cast<Ink>(i));
  const auto right = static_cast<int>(scale.left + scale.width);
  auto x = static_cast<int>(scale.left);
  size_t at = 0;
  while (x < right) {
    // What covers this pixel, or else what comes next. All else in the pixel is skipped.
    const int64_t ns = scale.ns_at(x);
    const size_t later = track.first_from(ns, at);
    at = later > at && trace.events.end_ns(track.events[later - 1]) > ns ? later - 1 : later;
    if (at >= track.events.size() || scale.x_of(track.start_ns[at]) >= right) break;
    const uint32_t event = track.events[at++];
    const auto from =
        static_cast<int>(std::max<double>(scale.x_of(trace.events.start_ns[event]), x));
    x = static_cast<int>(
        std::clamp<double>(scale.x_of(trace.events.end_ns(event)), from + 1, right));
    const QRect box(from, top + 1, x - from - (x - from > 3 ? 1 : 0), track_height - 2);
    QColor fill = colours[static_cast<size_t>(ink_of(trace, event))];
    const bool is_drawn_faint = is_faint(event);
    if (is_drawn_faint) fill.setAlpha(60);
    painter.fillRect(box, fill);
    if (event == chosen) {
      painter.setPen(QPen(role(QPalette::Text), 2));
      painter.drawRect(box);
    }
    if (box.width() < painter.fontMetrics().ascent()) continue;
    painter.setPen(is_drawn_faint ? role(QPalette::PlaceholderText) : text_on(fill));
    QString name = to_qt(short_op_name(present::event_name(trace, event)));
    // A layer's path is also in the tracks above it.
    if (trace.events.kind[event] == EventKind::Layer &&
        painter.fontMetrics().horizontalAdvance(name) + 6 > std::max(box.width(), box.height()))
      name = name.section('.', -1);
    draw_box_label(painter, box, name, to_qt(format_duration(trace.events.duration_ms[event])));
  }
}

}  // namespace opscope::gui
