#include "profiler/analysis/report/resources.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "profiler/analysis/report/report.hpp"

namespace opscope {
namespace {

MemoryHistory history_of(const std::vector<Sample>& samples, size_t points) {
  MemoryHistory history{samples.front().process};
  const size_t stride = samples.size() / points + 1;
  const Sample* last = nullptr;
  int64_t most_bytes = 0;
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    // A peak between two points must still show.
    most_bytes = std::max(most_bytes, sample.resident_bytes);
    if (i % stride != 0 && i + 1 < samples.size()) continue;
    const double ms = to_ms(sample.time_ns);
    history.faults_per_s.push_back(last == nullptr || ms <= history.time_ms.back()
                                       ? NAN
                                       : 1e3 *
                                             (static_cast<double>(sample.page_faults) -
                                              static_cast<double>(last->page_faults)) /
                                             (ms - history.time_ms.back()));
    history.time_ms.push_back(ms);
    history.resident_mb.push_back(to_mb(std::exchange(most_bytes, 0)));
    last = &sample;
  }
  return history;
}

}  // namespace

std::vector<MemoryHistory> memory_histories(const Trace& trace, const Selection& selection,
                                            size_t points) {
  constexpr size_t kMostProcesses = 4;
  std::map<uint32_t, std::vector<Sample>> by_process;
  for (const Sample& sample : trace.samples) {
    const auto& range = selection.time;
    // A process that has just ended holds nothing.
    if (sample.resident_bytes > 0 &&
        (!range || (sample.time_ns >= range->start_ns && sample.time_ns <= range->end_ns)))
      by_process[sample.process].push_back(sample);
  }
  std::vector<MemoryHistory> histories;
  for (const auto& [process, samples] : by_process) {
    if (samples.size() > 1) histories.push_back(history_of(samples, points));
  }
  std::ranges::stable_sort(histories, std::greater(), [](const MemoryHistory& history) {
    return std::ranges::max(history.resident_mb);
  });
  histories.resize(std::min(histories.size(), kMostProcesses));
  return histories;
}

Roofline roofline(const Profile& profile, const Selection& selection) {
  constexpr size_t kMostPoints = 200;
  const Trace& trace = profile.trace;
  Roofline result{.is_of_ops = trace.has_op_inputs(),
                  .peak_gflop_per_s = trace.facts.peak_gflop_per_s.only(),
                  .peak_gb_per_s = trace.facts.peak_gb_per_s.only()};
  if (trace.is_summary() || (!result.is_of_ops && !trace.has_compute)) return result;
  const auto keys =
      result.is_of_ops ? std::vector{GroupKey::Op, GroupKey::Inputs} : std::vector{GroupKey::Shape};
  for (const ReportRow& row : report(profile, {.keys = keys, .selection = selection}).rows) {
    if (row.gflop_per_s > 0 && row.gb_per_s > 0 && result.points.size() < kMostPoints)
      result.points.push_back({row.totals.name, *row.gflop_per_s / *row.gb_per_s, *row.gflop_per_s,
                               row.totals.total_ms, row.peak_share});
  }
  return result;
}

}  // namespace opscope
