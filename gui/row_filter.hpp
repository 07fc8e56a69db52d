#pragma once

#include <QSortFilterProxyModel>

#include "gui/result_model.hpp"

namespace opscope::gui {

/// Sorts a result's rows, and keeps those that a search finds and a link asks for.
class RowFilter : public QSortFilterProxyModel {
 public:
  /// By the columns' keys.
  using Cells = std::map<std::string, std::string>;

  explicit RowFilter(ResultModel* model);

  /// `|` separates alternatives.
  void search(const QString& text);
  void require(Cells cells);
  /// Whether the search finds the row itself, and not only one under it.
  bool is_match(const QModelIndex& index) const { return is_wanted(mapToSource(index)); }
  /// "3 matches: total 12.3 ms (45%)"; empty if every row is shown.
  QString summary() const;

 private:
  bool is_wanted(const QModelIndex& source) const;
  bool filterAcceptsRow(int row, const QModelIndex& parent) const override;
  void find_matches(const QModelIndex& parent, QModelIndexList& found) const;

  ResultModel* model_;
  Cells required_;
};

}  // namespace opscope::gui
