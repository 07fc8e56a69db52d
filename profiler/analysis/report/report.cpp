#include "profiler/analysis/report/report.hpp"

#include <algorithm>

#include "profiler/analysis/common/background_pass.hpp"
#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/common/functions.hpp"
#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/common/name_filter.hpp"
#include "profiler/analysis/common/resource_use.hpp"
#include "profiler/analysis/common/sleep.hpp"
#include "profiler/analysis/report/run_totals.hpp"
#include "profiler/analysis/report/table_report.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// A row can beat the memory's bandwidth when its data is in a cache. Its limit is then unknown.
std::optional<double> share_of_peak(double least_ms, double ms) {
  return least_ms <= ms ? ratio(least_ms, ms) : std::nullopt;
}

void fill_flat(const Profile& profile, const ReportOptions& options,
               const std::vector<GroupKey>& keys, Report& result) {
  result.fields = flat_fields(keys);
  const bool with_speeds = has_speeds(profile, keys);
  if (with_speeds) {
    result.fields.push_back({ReportField::Id::Flops, "gflop_per_s"});
    result.fields.push_back({ReportField::Id::Bandwidth, "gb_per_s"});
  }
  if (measured_memory(profile.trace)) {
    result.fields.push_back({ReportField::Id::PageFaults, "page_faults"});
    result.fields.push_back({ReportField::Id::Allocated, "allocated_mb"});
  }
  if (with_speeds) result.fields.push_back({ReportField::Id::PeakShare, "peak_share"});
  result.fields.push_back({ReportField::Id::Cores, "cores_used"});
  result.rows_are_primitives =
      std::ranges::any_of(keys, [](GroupKey key) { return info(key).of_primitive; });
  const bool in_step_order =
      options.sort.empty() && keys.front() == GroupKey::Step && options.top == 0;
  const RowOrder order(result.fields, in_step_order ? "event" : options.sort);

  const OpTicks ticks(profile);
  const std::optional<double> cpus = profile.trace.facts.cpus.only();
  const auto blocks = blocks_at(profile, options.depth);
  auto groups = group_events(
      profile, keys, options.selection,
      {.layers = blocks ? &*blocks : nullptr, .ticks = ticks.tick_ms() > 0 ? &ticks : nullptr});
  const NameFilter filter(options.filter);
  std::erase_if(groups, [&](const Group& group) { return !filter.matches(group.label()); });
  Sum all_ms;
  for (const Group& group : groups) all_ms += group.costs.total_ms.value();
  result.total_ms = all_ms.value();
  const auto row_of = [&](const std::string& label, Group& group) {
    const double ms = group.costs.total_ms.value();
    const auto per_nanosecond = [&](const std::optional<double>& work) {
      return work && !group.names.empty() ? ratio(*work, 1e6 * ms) : std::nullopt;
    };
    const auto &allocated = group.costs.allocated_bytes, &least_ms = group.costs.roofline_ms;
    const auto cores = group.costs.ticks.cores_used(ticks.tick_ms());
    return ReportRow{group.costs.totals(profile.trace, label),
                     ratio(ms, result.total_ms),
                     group.names,
                     per_nanosecond(group.costs.flops),
                     per_nanosecond(group.costs.bytes),
                     group.costs.page_faults,
                     allocated ? std::optional(to_mb(*allocated)) : std::nullopt,
                     least_ms && !group.names.empty() ? share_of_peak(*least_ms, ms) : std::nullopt,
                     cores && cpus ? std::min(*cores, *cpus) : cores};
  };
  std::vector<ReportRow> rows;
  rows.reserve(groups.size());
  for (Group& group : groups) rows.push_back(row_of(group.label(), group));
  Group others;
  for (const size_t i : order.of(rows)) {
    if (options.top == 0 || result.rows.size() < options.top) {
      result.rows.push_back(std::move(rows[i]));
    } else {
      others.costs.add(groups[i].costs);
    }
  }
  if (rows.size() > result.rows.size())
    result.rows.push_back(row_of(others_name(rows.size() - result.rows.size()), others));
  result.leads_with_work_outside_ops =
      !result.rows.empty() && result.rows.front().totals.name == kOutsideOps;
}

void fill_functions(const Profile& profile, const ReportOptions& options, Report& result) {
  if (profile.trace.activity.frames.empty())
    throw Error("--by function needs stacks; record with --stacks");
  result.fields = flat_fields({GroupKey::Function});
  result.rows_are_functions = true;
  const NameFilter filter(options.filter);
  std::vector<ReportRow> rows;
  for (const FunctionTime& function : time_by_function(profile, options.selection)) {
    if (!filter.matches(function.name)) continue;
    rows.push_back(
        {.totals = {.name = function.name, .total_ms = function.ms}, .names = {function.name}});
    result.total_ms += function.ms;
  }
  ReportRow others;
  for (const size_t i : RowOrder(result.fields, options.sort).of(rows)) {
    if (options.top == 0 || result.rows.size() < options.top) {
      result.rows.push_back(rows[i]);
    } else {
      others.totals.total_ms += rows[i].totals.total_ms;
    }
  }
  others.totals.name = others_name(rows.size() - result.rows.size());
  if (rows.size() > result.rows.size()) result.rows.push_back(others);
  for (ReportRow& row : result.rows) row.ratio = ratio(row.totals.total_ms, result.total_ms);
}

class TreeFiller {
 public:
  TreeFiller(const Profile& profile, const ReportOptions& options, Report& result)
      : trace_(&profile.trace),
        top_(options.top),
        result_(&result),
        order_(tree_fields(), options.sort),
        nodes_(call_tree(profile, options.selection)),
        shown_(nodes_.size()) {
    // A match is shown with the path to it and with all that it holds.
    const NameFilter filter(options.filter);
    for (size_t i = 1; i < nodes_.size(); ++i) {
      shown_[i] = shown_[nodes_[i].parent] || filter.matches(nodes_[i].name);
    }
    for (size_t i = nodes_.size() - 1; i > 0; --i) {
      if (shown_[i]) shown_[nodes_[i].parent] = true;
    }
  }

  void fill() {
    result_->fields = tree_fields();
    for (const uint32_t root : nodes_[0].children) {
      if (shown_[root]) result_->total_ms += nodes_[root].costs.total_ms.value();
    }
    add_children(nodes_[0], 0);
  }

 private:
  ReportRow row_of(TreeNode& node, int64_t depth, std::optional<EventKind> kind) const {
    return {.totals = node.costs.totals(*trace_, node.name),
            .ratio = ratio(node.costs.total_ms.value(), result_->total_ms),
            .self_ms = node.self_ms,
            .depth = depth,
            .kind = kind};
  }

  void add_children(const TreeNode& parent, int64_t depth) {
    std::vector<uint32_t> children;
    std::vector<ReportRow> rows;
    for (const uint32_t child : parent.children) {
      if (!shown_[child]) continue;
      children.push_back(child);
      rows.push_back(row_of(nodes_[child], depth, nodes_[child].kind));
    }
    TreeNode others;
    size_t listed = 0;
    for (const size_t i : order_.of(rows)) {
      if (top_ == 0 || listed < top_) {
        ++listed;
        result_->rows.push_back(std::move(rows[i]));
        add_children(nodes_[children[i]], depth + 1);
      } else {
        others.costs.add(nodes_[children[i]].costs);
      }
    }
    if (listed == rows.size()) return;
    others.name = others_name(rows.size() - listed);
    others.self_ms = others.costs.total_ms.value();
    result_->rows.push_back(row_of(others, depth, {}));
  }

  const Trace* trace_;
  size_t top_;
  Report* result_;
  RowOrder order_;
  std::vector<TreeNode> nodes_;
  std::vector<bool> shown_;
};

void warn_of_missing_keys(const Profile& profile, const std::vector<GroupKey>& keys,
                          Report& result) {
  const Trace& trace = profile.trace;
  for (const GroupKey key : keys) {
    if (key == GroupKey::Op && !profile.nesting.has_ops()) {
      result.warnings.emplace_back(
          "--by op: this input has no ops; `opscope record` captures a framework's, and those that "
          "a "
          "program marks");
    } else if (key == GroupKey::Layer && !has_layers(trace)) {
      result.warnings.emplace_back(
          "--by layer: this input has no layers; record a PyTorch or Paddle program with --layers");
    } else if (key == GroupKey::Inputs && !trace.has_op_inputs()) {
      result.warnings.emplace_back("--by inputs: this input has none; record with --shapes");
    } else if (key == GroupKey::Source &&
               std::ranges::all_of(trace.labels, &std::string::empty, &Label::source)) {
      result.warnings.emplace_back(
          "--by source: this input has no lines; record a Python program with --source");
    } else if (key == GroupKey::Step && profile.steps.count() == 0) {
      result.warnings.emplace_back("--by step: no steps were marked and nothing repeats");
    }
  }
}

}  // namespace

Report report(const Profile& profile, const ReportOptions& options) {
  if (options.depth > 0) profile.trace.require_events("--depth");
  if (options.tree && !options.keys.empty()) throw Error("--tree and --by cannot be combined");
  if (profile.trace.is_summary()) return table_report(profile, options);
  for (const GroupKey key : options.keys) {
    if (info(key).of_primitive)
      profile.trace.require_primitives(fmt::format("--by {}", info(key).name));
  }
  options.selection.check(profile);
  Report result{.is_tree = options.tree, .selection = options.selection};
  std::vector<GroupKey> keys = options.keys;
  if (keys.empty()) keys = {default_group_key(profile)};
  warn_of_missing_keys(profile, keys, result);

  // Up to four passes over the events, which share nothing.
  BackgroundPasses passes(profile);
  auto selected = passes.start([&] { return overview(profile, options.selection); });
  const bool is_per_step =
      profile.steps.steady_count() > 0 && !options.selection.steps && !options.selection.time;
  const bool needs_steady = is_per_step && !options.selection.steady_only;
  auto split = passes.start([&] {
    return time_split(profile,
                      is_per_step
                          ? Selection{.steady_only = true,
                                      .only = needs_steady ? nullptr : options.selection.only}
                          : options.selection,
                      is_per_step);
  });
  auto coverage = passes.start([&] { return step_coverage(profile); });
  if (options.tree) {
    TreeFiller(profile, options, result).fill();
  } else if (keys == std::vector{GroupKey::Function}) {
    fill_functions(profile, options, result);
  } else {
    fill_flat(profile, options, keys, result);
  }
  const Overview spent = selected.get();
  result.primitives = spent.primitives;
  result.coverage = coverage.get();
  result.totals = run_totals(profile, options.selection, spent);
  result.split = split.get();
  result.requests = request_times(profile);
  result.threads =
      thread_use(profile, is_per_step ? Selection{.steady_only = true} : options.selection);
  if (is_per_step && result.requests) {
    result.split.set_idle(idle_ms_per_step(profile, result.requests));
  } else if (is_per_step && result.coverage) {
    result.split.set_idle(asleep_ms_per_step(profile, *result.coverage, result.threads));
  }

  if (result.rows.empty() && profile.trace.events.size() > 0) {
    result.warnings.push_back(options.filter.empty() ? fmt::format("there is nothing to list in {}",
                                                                   options.selection.describe())
                                                     : no_match_warning(options.filter));
  }
  return result;
}

}  // namespace opscope
