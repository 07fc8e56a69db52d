#include "gui/row_filter.hpp"

#include "gui/text.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {

RowFilter::RowFilter(ResultModel* model) : QSortFilterProxyModel(model), model_(model) {
  setSourceModel(model);
  setSortRole(ResultModel::kSortRole);
  setRecursiveFilteringEnabled(true);
  setAutoAcceptChildRows(true);
}

void RowFilter::search(const QString& text) {
  QStringList alternatives = text.split('|', Qt::SkipEmptyParts);
  for (QString& part : alternatives) part = QRegularExpression::escape(part.trimmed());
  alternatives.removeAll("");
  setFilterRegularExpression(
      QRegularExpression(alternatives.join('|'), QRegularExpression::CaseInsensitiveOption));
}

void RowFilter::require(Cells cells) {
  required_ = std::move(cells);
  invalidateRowsFilter();
}

bool RowFilter::is_wanted(const QModelIndex& source) const {
  for (const auto& [key, text] : required_) {
    if (model_->value_at(source, key) != Value(text)) return false;
  }
  if (filterRegularExpression().pattern().isEmpty()) return true;
  // Not in numbers: a search for "64" would find a time of 3.64 ms, and sum that row too.
  for (int column = 0; column < model_->columnCount(); ++column) {
    const QVariant cell = source.siblingAtColumn(column).data(ResultModel::kSortRole);
    if (cell.typeId() == QMetaType::QString && cell.toString().contains(filterRegularExpression()))
      return true;
  }
  return false;
}

bool RowFilter::filterAcceptsRow(int row, const QModelIndex& parent) const {
  return is_wanted(model_->index(row, 0, parent));
}

/// The rows under a match are part of its time.
void RowFilter::find_matches(const QModelIndex& parent, QModelIndexList& found) const {
  for (int row = 0; row < model_->rowCount(parent); ++row) {
    const QModelIndex source = model_->index(row, 0, parent);
    is_wanted(source) ? found.append(source) : find_matches(source, found);
  }
}

QString RowFilter::summary() const {
  if (required_.empty() && filterRegularExpression().pattern().isEmpty()) return {};
  QModelIndexList matches;
  find_matches({}, matches);
  QStringList sums;
  const Table& table = model_->table();
  for (const auto& [key, name] :
       {std::pair("total_ms", "total"), {"before_ms", "before"}, {"after_ms", "after"}}) {
    if (!table.find(key) || matches.isEmpty()) continue;
    double ms = 0, all_ms = 0;
    for (const QModelIndex& match : matches)
      ms += as_number(model_->value_at(match, key)).value_or(0);
    for (size_t row = 0; row < table.rows.size(); ++row) all_ms += cell_number(table, row, key);
    sums << QString("%1 %2").arg(name, to_qt(format_duration(ms)));
    if (all_ms > 0) sums.back() += " (" + to_qt(format_percent(ms / all_ms)) + ")";
  }
  return to_qt(counted(static_cast<uint64_t>(matches.size()), "match", "matches")) +
         (sums.isEmpty() ? "" : ": " + sums.join(", "));
}

}  // namespace opscope::gui
