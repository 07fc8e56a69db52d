#pragma once

#include "gui/result_model.hpp"
#include "gui/widgets/cards.hpp"

class QLineEdit;
class QSortFilterProxyModel;
class QTreeView;

namespace opscope::gui {

/// A result's table, with sorting, search, copying and export.
class TableCard : public Card {
  Q_OBJECT

 public:
  explicit TableCard(const QString& title, bool searchable = true);

  void show_levels(std::vector<ResultModel::Level> levels,
                   const std::map<std::string, std::string>& also_shown = {});
  /// `|` separates alternatives.
  void search(const QString& text);
  void select_first();
  /// The whole table, byte for byte as the command line writes it. Throws if it cannot be written.
  void save(const QString& path) const;

 signals:
  /// With no names when no row is left.
  void row_chosen(const std::vector<std::string>& names);

 private:
  void copy() const;
  void fit_columns();
  void filter(const QString& text);
  void open_way_to_matches(const QModelIndex& parent);
  void resizeEvent(QResizeEvent* event) override;

  ResultModel* model_;
  QSortFilterProxyModel* proxy_;
  QTreeView* view_;
  QLineEdit* search_ = nullptr;
};

}  // namespace opscope::gui
