// How long one frame of the timeline of a 10-million-event trace takes, from all of it to 1 us.

#include <benchmark/benchmark.h>

#include <QApplication>
#include <QImage>
#include <QPainter>

#include "bench/large_trace.hpp"
#include "gui/widgets/timeline_painter.hpp"

namespace {

using namespace opscope;

void paint_timeline(benchmark::State& state) {
  static const Profile profile(bench::large_trace(10'000'000));
  static const TimelineIndex index(profile);
  const auto total_ns = static_cast<double>(index.end_ns());
  QImage image(1280, 800, QImage::Format_RGB32);
  gui::TimelinePainter timeline{
      &profile, &index, {total_ns, 0, total_ns, gui::TimelinePainter::kGutter, 1160}};
  double place = 0;
  for ([[maybe_unused]] auto iteration : state) {
    // A new place each time, so that the CPU's caches do not hold the events.
    place = std::fmod(place + 0.618, 1.0);
    timeline.scale.show(place * total_ns, total_ns / static_cast<double>(state.range()));
    timeline.choose_rows();
    QPainter painter(&image);
    timeline.paint(painter, image.rect());
  }
}

BENCHMARK(paint_timeline)
    ->ArgName("zoom")
    ->RangeMultiplier(10)
    ->Range(1, 10'000'000)
    ->Unit(benchmark::kMillisecond);

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
