#include "profiler/analysis/report/report.hpp"

#include <algorithm>

#include "profiler/analysis/common/background_pass.hpp"
#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/common/name_filter.hpp"
#include "profiler/analysis/report/report_rows.hpp"
#include "profiler/analysis/report/report_summary.hpp"
#include "profiler/analysis/report/table_report.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

double fill_flat(const Profile& profile, const ReportOptions& options,
                 const std::vector<GroupKey>& keys, Table& table) {
  const auto has_key = [&](GroupKey key) { return std::ranges::find(keys, key) != keys.end(); };
  const bool of_primitives =
      std::ranges::any_of(keys, [](GroupKey key) { return info(key).of_primitive; });
  table.columns = cost_columns(!of_primitives);
  if (!profile.nesting.has_ops()) table.columns.back().title.clear();
  for (const GroupKey key : keys) {
    if (keys.size() > 1) table.columns.push_back({std::string(info(key).name), ""});
  }
  if (has_key(GroupKey::Shape)) {
    table.columns.push_back({"gflop_per_s", "GFLOP/s", Unit::Number});
    table.columns.push_back({"gb_per_s", "GB/s", Unit::Number});
  }
  const bool in_step_order =
      options.sort.empty() && keys.front() == GroupKey::Step && options.top == 0;
  const RowOrder order(table, in_step_order ? "event" : options.sort);

  auto groups = group_events(profile, keys, options.selection);
  const NameFilter filter(options.filter);
  std::erase_if(groups, [&](const Group& group) { return !filter.matches(group.label()); });
  Sum all_ms;
  for (const Group& group : groups) all_ms += group.costs.total_ms.value();
  const auto row_of = [&](const std::string& label, Group& group) {
    Row row = cost_row(group.costs.totals(profile.trace, label), all_ms.value());
    for (size_t i = 0; keys.size() > 1 && i < keys.size(); ++i) {
      row.push_back(i < group.names.size() ? Value(group.names[i]) : Value());
    }
    if (has_key(GroupKey::Shape)) {
      const double nanoseconds = 1e6 * group.costs.total_ms.value();
      for (const auto& work : {group.costs.flops, group.costs.bytes}) {
        row.push_back(work && !group.names.empty() ? ratio(*work, nanoseconds) : Value());
      }
    }
    return row;
  };
  std::vector<Row> rows;
  rows.reserve(groups.size());
  for (Group& group : groups) rows.push_back(row_of(group.label(), group));
  Group others;
  for (const size_t i : order.of(rows)) {
    if (options.top == 0 || table.rows.size() < options.top) {
      table.rows.push_back(std::move(rows[i]));
    } else {
      others.costs.add(groups[i].costs);
    }
  }
  if (rows.size() > table.rows.size()) {
    table.rows.push_back(row_of(others_name(rows.size() - table.rows.size()), others));
  }
  return all_ms.value();
}

class TreeFiller {
 public:
  TreeFiller(const Profile& profile, const ReportOptions& options, Table& table)
      : trace_(&profile.trace),
        top_(options.top),
        table_(&prepared(table)),
        order_(table, options.sort),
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
    for (const uint32_t root : nodes_[0].children) {
      if (shown_[root]) all_ms += nodes_[root].costs.total_ms.value();
    }
    add_children(nodes_[0], 0);
  }

  double all_ms = 0;

 private:
  static Table& prepared(Table& table) {
    table.columns = cost_columns(true);
    table.columns.push_back({"self_ms", "Self", Unit::Milliseconds, 1, "Ave"});
    table.columns.push_back({"depth", "", Unit::Count});
    table.columns.push_back({"kind", ""});
    table.columns[table.find("min_ms").value_or(0)].title.clear();
    table.columns[table.find("max_ms").value_or(0)].title.clear();
    return table;
  }

  Row row_of(TreeNode& node, int64_t depth, const Value& kind) const {
    Row row = cost_row(node.costs.totals(*trace_, node.name), all_ms);
    row.insert(row.end(), {node.self_ms, depth, kind});
    return row;
  }

  void add_children(const TreeNode& parent, int64_t depth) {
    std::vector<uint32_t> children;
    std::vector<Row> rows;
    for (const uint32_t child : parent.children) {
      if (!shown_[child]) continue;
      children.push_back(child);
      rows.push_back(row_of(nodes_[child], depth, std::string(to_string(nodes_[child].kind))));
    }
    TreeNode others;
    size_t listed = 0;
    for (const size_t i : order_.of(rows)) {
      if (top_ == 0 || listed < top_) {
        ++listed;
        table_->rows.push_back(std::move(rows[i]));
        add_children(nodes_[children[i]], depth + 1);
      } else {
        others.costs.add(nodes_[children[i]].costs);
      }
    }
    if (listed == rows.size()) return;
    others.name = others_name(rows.size() - listed);
    others.self_ms = others.costs.total_ms.value();
    table_->rows.push_back(row_of(others, depth, {}));
  }

  const Trace* trace_;
  size_t top_;
  Table* table_;
  RowOrder order_;
  std::vector<TreeNode> nodes_;
  std::vector<bool> shown_;
};

void warn_of_missing_keys(const Profile& profile, const std::vector<GroupKey>& keys,
                          Result& result) {
  const Trace& trace = profile.trace;
  for (const GroupKey key : keys) {
    if (key == GroupKey::Op && !profile.nesting.has_ops()) {
      result.warnings.emplace_back(
          "--by op: this input has no ops; `opscope record` captures PyTorch's, and those that a "
          "program marks");
    } else if (key == GroupKey::Layer &&
               std::ranges::all_of(trace.labels, &std::string::empty, &Label::layer)) {
      result.warnings.emplace_back(
          "--by layer: this input has no layers; record a PyTorch program with --layers");
    } else if (key == GroupKey::Step && profile.steps.count() == 0) {
      result.warnings.emplace_back("--by step: no steps were marked and nothing repeats");
    }
  }
}

}  // namespace

Result report(const Profile& profile, const ReportOptions& options) {
  if (options.tree && !options.keys.empty()) throw Error("--tree and --by cannot be combined");
  if (profile.trace.is_summary()) return table_report(profile, options);
  for (const GroupKey key : options.keys) {
    if (info(key).of_primitive)
      profile.trace.require_primitives(fmt::format("--by {}", info(key).name));
  }
  options.selection.check(profile);
  Result result = profile.start_result();
  std::vector<GroupKey> keys = options.keys;
  if (keys.empty()) keys = {default_group_key(profile)};
  warn_of_missing_keys(profile, keys, result);
  auto summary = beside(profile, 1, [&] {
    Result part;
    add_report_summary(profile, options.selection, part);
    return part;
  });
  const double total_ms = options.tree ? TreeFiller(profile, options, result.table).all_ms
                                       : fill_flat(profile, options, keys, result.table);
  if (result.table.rows.empty() && profile.trace.events.size() > 0) {
    result.warnings.push_back(options.filter.empty() ? fmt::format("there is nothing to list in {}",
                                                                   options.selection.describe())
                                                     : no_match_warning(options.filter));
  }
  if (!options.tree && !result.table.rows.empty() &&
      result.table.at(0, "event") == Value(std::string(kOutsideOps))) {
    result.footer.emplace_back("Hint", "--by op,primitive shows what ran outside any op");
  }
  result.totals.emplace_back("total_ms", total_ms);
  const Result part = summary.get();
  result.totals.insert(result.totals.end(), part.totals.begin(), part.totals.end());
  result.summary.insert(result.summary.end(), part.summary.begin(), part.summary.end());
  return result;
}

}  // namespace opscope
