#include "gui/result_model.hpp"

#include "gui/text.hpp"
#include "profiler/present/terms.hpp"
#include "profiler/table/display.hpp"

namespace opscope::gui {
namespace {

int alignment_of(Unit unit) {
  return static_cast<int>(Qt::AlignVCenter | (unit == Unit::Text ? Qt::AlignLeft : Qt::AlignRight));
}

}  // namespace

void ResultModel::set_levels(std::vector<Level> levels,
                             const std::map<std::string, std::string>& also_shown) {
  beginResetModel();
  levels_ = std::move(levels);
  build_tree();
  choose_columns(also_shown);
  endResetModel();
}

std::vector<std::string> ResultModel::names_of(size_t level, size_t row) const {
  std::vector<std::string> names;
  for (const std::string& key : levels_[level].keys) {
    const auto* name = std::get_if<std::string>(&levels_[level].table.at(row, key));
    names.push_back(name != nullptr ? *name : "");
  }
  return names;
}

void ResultModel::build_tree() {
  nodes_.assign(1, {});
  std::map<std::vector<std::string>, size_t> by_names;
  for (size_t level = 0; level < levels_.size(); ++level) {
    for (size_t row = 0; row < levels_[level].table.rows.size(); ++row) {
      const std::vector<std::string> names = names_of(level, row);
      const auto found =
          level > 0 ? by_names.find({names.begin(), names.end() - 1}) : by_names.end();
      if (level > 0 && found == by_names.end()) continue;
      const size_t parent = level > 0 ? found->second : 0;
      by_names[names] = nodes_.size();
      nodes_[parent].children.push_back(nodes_.size());
      nodes_.push_back({level, row, parent, static_cast<int>(nodes_[parent].children.size() - 1)});
    }
  }
}

void ResultModel::choose_columns(const std::map<std::string, std::string>& also_shown) {
  shown_.clear();
  for (size_t i = 0; i < table().columns.size(); ++i) {
    Shown shown{table().columns[i], decimals_for(table(), i)};
    if (const auto title = also_shown.find(shown.column.key); title != also_shown.end())
      shown.column.title = title->second;
    bool is_empty = !table().rows.empty();
    for (const Row& row : table().rows) {
      is_empty &= std::holds_alternative<std::monostate>(row[i]);
      shown.largest = std::max(shown.largest, std::abs(as_number(row[i]).value_or(0)));
    }
    if (shown.column.title.empty() || is_empty) continue;
    for (const Level& level : levels_) shown.in_level.push_back(level.table.find(shown.column.key));
    const auto place = std::ranges::find(shown_, shown.column.shown_before,
                                         [](const Shown& other) { return other.column.key; });
    shown_.insert(place, std::move(shown));
  }
  // The parts of a change are drawn to one scale.
  double largest_change = 0;
  for (const Shown& shown : shown_) {
    if (shown.column.unit == Unit::Change) largest_change = std::max(largest_change, shown.largest);
  }
  for (Shown& shown : shown_) {
    if (shown.column.unit == Unit::Change) shown.largest = largest_change;
  }
}

const Row& ResultModel::row_at(const QModelIndex& index) const {
  return levels_[node(index).level].table.rows[node(index).row];
}

Value ResultModel::value_at(const QModelIndex& index, std::string_view key) const {
  const auto column = levels_[node(index).level].table.find(key);
  return column ? row_at(index)[*column] : Value();
}

std::vector<std::string> ResultModel::names_at(const QModelIndex& index) const {
  return names_of(node(index).level, node(index).row);
}

QModelIndex ResultModel::index(int row, int column, const QModelIndex& parent) const {
  return hasIndex(row, column, parent)
             ? createIndex(row, column, node(parent).children[static_cast<size_t>(row)])
             : QModelIndex();
}

QModelIndex ResultModel::parent(const QModelIndex& child) const {
  const size_t id = node(child).parent;
  return id == 0 ? QModelIndex() : createIndex(nodes_[id].position, 0, id);
}

int ResultModel::rowCount(const QModelIndex& parent) const {
  return parent.column() > 0 ? 0 : static_cast<int>(node(parent).children.size());
}

int ResultModel::columnCount(const QModelIndex& /*parent*/) const {
  return static_cast<int>(shown_.size());
}

QVariant ResultModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Shown& shown = shown_[static_cast<size_t>(index.column())];
  const Unit unit = shown.column.unit;
  if (role == Qt::TextAlignmentRole) return alignment_of(unit);
  if (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != kSortRole && role != kBarRole)
    return {};
  const size_t level = node(index).level;
  Value value = shown.in_level[level] ? row_at(index)[*shown.in_level[level]] : Value();
  if (level > 0 && index.column() == 0) value = names_at(index).back();
  const auto number = as_number(value);
  if (role == kBarRole) {
    const bool is_scaled = unit == Unit::Change || shown.column.key == "total_ms";
    if (!number || (!is_scaled && unit != Unit::Ratio) || shown.largest == 0) return {};
    return is_scaled ? *number / shown.largest : *number;
  }
  if (role == kSortRole && unit != Unit::Text) return number.value_or(-INFINITY);
  const QString text = to_qt(display_cell(value, unit, shown.decimals));
  if (role == Qt::ToolTipRole)
    return unit == Unit::Text && !text.isEmpty() ? as_html(text) : QVariant();
  return text;
}

QVariant ResultModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
  const Column& column = shown_[static_cast<size_t>(section)].column;
  if (role == Qt::TextAlignmentRole) return alignment_of(column.unit);
  if (role == Qt::InitialSortOrderRole)
    return column.unit == Unit::Text ? Qt::AscendingOrder : Qt::DescendingOrder;
  if (role == Qt::ToolTipRole)
    return as_html(
        (to_qt(present::explain_column(column.key)) +
         (section < 9 ? QString("\nClick, or press %1 in the table, to sort.").arg(section + 1)
                      : "\nClick to sort."))
            .trimmed());
  const bool needs_unit = (column.unit == Unit::Milliseconds || column.unit == Unit::Change) &&
                          !column.title.ends_with(')');
  const char* indent = section > 0 && column.unit == Unit::Text ? "  " : "";
  return role == Qt::DisplayRole ? to_qt(indent + column.title + (needs_unit ? " (ms)" : ""))
                                 : QVariant();
}

}  // namespace opscope::gui
