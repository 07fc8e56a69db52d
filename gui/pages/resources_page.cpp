#include "gui/pages/resources_page.hpp"

#include <QSplitter>

#include "gui/text.hpp"
#include "gui/widgets/plot.hpp"
#include "gui/widgets/table_card.hpp"

namespace opscope::gui {
namespace {

Table points_table(const Roofline& roofline) {
  Table table{{{"event", roofline.is_of_ops ? "Op and inputs" : "Primitive"},
               {"total_ms", "Total", Unit::Milliseconds},
               {"flops_per_byte", "FLOPs/byte", Unit::Number},
               {"gflop_per_s", "GFLOP/s", Unit::Number},
               {"peak_share", "Of peak", Unit::Ratio}}};
  for (const Roofline::Point& point : roofline.points)
    table.rows.push_back({point.name, point.total_ms, point.flops_per_byte, point.gflop_per_s,
                          or_unknown(point.peak_share)});
  return table;
}

QString process_label(const Process& process) {
  if (process.rank) return QString("rank %1").arg(*process.rank);
  return to_qt(process.name) + (process.pid ? QString(" %1").arg(*process.pid) : "");
}

}  // namespace

ResourcesPage::ResourcesPage()
    : roofline_plot_(new Plot),
      memory_(new Plot),
      faults_(new Plot),
      table_(new TableCard("The roofline's points")),
      job_(new Job(this)) {
  auto* speed = split_between(
      Qt::Vertical,
      {{new ChartCard("Roofline: a larger dot took longer", roofline_plot_), 3}, {table_, 2}});
  auto* memory = split_between(Qt::Vertical, {{new ChartCard("Resident memory", memory_), 1},
                                              {new ChartCard("Page faults", faults_), 1}});
  set_parts({{split_between(Qt::Horizontal, {{speed, 3}, {memory, 2}}), 1}});
  set_main_part(table_);
  connect(table_, &TableCard::row_chosen, this, &ResourcesPage::draw_roofline);
  connect(job_, &Job::failed, roofline_plot_, &Plot::show_message);
}

std::string ResourcesPage::fill() {
  if (view().document->profile().trace.is_summary()) {
    job_->cancel();
    return "a summary table has no sizes of tensors, and no samples of memory";
  }
  draw_memory();
  job_->start([this, view = shared_view()](JobState&) {
    return [this, found = roofline(view->document->profile(), view->selection)] {
      roofline_ = found;
      table_->show_levels({{points_table(roofline_)}});
      table_->select_first();
    };
  });
  return {};
}

void ResourcesPage::draw_roofline() {
  if (!roofline_.points.empty())
    return roofline_plot_->show_roofline(roofline_, table_->current_row());
  roofline_plot_->show_message(
      "No convolution or product of known size ran here. For ops outside oneDNN, record with "
      "--shapes.");
}

void ResourcesPage::draw_memory() {
  constexpr size_t kPoints = 400;
  constexpr std::array kInks{Ink::Compute, Ink::Reorder, Ink::Op, Ink::Creation};
  const Trace& trace = view().document->profile().trace;
  std::vector<Plot::Series> resident, faults;
  std::vector<double> ends{INFINITY, -INFINITY};
  for (const MemoryHistory& history : memory_histories(trace, view().selection, kPoints)) {
    Plot::Series line{.name = process_label(trace.processes[history.process]),
                      .ink = kInks.at(resident.size()),
                      .values = history.resident_mb,
                      .x = history.time_ms};
    resident.push_back(line);
    line.values = history.faults_per_s;
    for (double& rate : line.values) rate /= 1000;
    faults.push_back(line);
    ends = {std::min(ends[0], history.time_ms.front()), std::max(ends[1], history.time_ms.back())};
  }
  if (resident.empty()) {
    for (Plot* plot : {memory_, faults_})
      plot->show_message(trace.samples.empty() ? "Only `opscope record` and `run` sample memory."
                                               : "This is too short to hold two samples.");
    return;
  }
  memory_->show_lines(ends, resident, {"ms from the first event", "MB"});
  faults_->show_lines(ends, faults, {"ms from the first event", "thousands a second"});
}

}  // namespace opscope::gui
