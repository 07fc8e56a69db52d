#pragma once

#include <QAbstractItemModel>

#include "profiler/table/result.hpp"

namespace opscope::gui {

/// A table's rows, and under each the rows of finer tables that share its names.
class ResultModel : public QAbstractItemModel {
  Q_OBJECT

 public:
  enum ItemRole : uint16_t { kSortRole = Qt::UserRole, kBarRole };

  struct Level {
    Table table;
    /// The columns that name a row, outermost first. Only a tree needs them.
    std::vector<std::string> keys;
  };

  using QAbstractItemModel::QAbstractItemModel;

  /// Columns in `also_shown` get these titles even if the text output leaves them out.
  void set_levels(std::vector<Level> levels,
                  const std::map<std::string, std::string>& also_shown = {});
  const Table& table() const { return levels_.front().table; }
  const Row& row_at(const QModelIndex& index) const;
  /// Unknown if its table has no such column.
  Value value_at(const QModelIndex& index, std::string_view key) const;
  /// Its place in its own table.
  size_t table_row(const QModelIndex& index) const { return node(index).row; }
  std::vector<std::string> names_at(const QModelIndex& index) const;

  QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
  QModelIndex parent(const QModelIndex& child) const override;
  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  struct Node {
    size_t level = 0, row = 0, parent = 0;
    int position = 0;
    std::vector<size_t> children;
  };
  struct Shown {
    Column column;
    int decimals = 0;
    double largest = 0;
    std::vector<std::optional<size_t>> in_level;
  };
  void build_tree();
  void choose_columns(const std::map<std::string, std::string>& also_shown);
  std::vector<std::string> names_of(size_t level, size_t row) const;
  const Node& node(const QModelIndex& index) const {
    return nodes_[index.isValid() ? index.internalId() : 0];
  }

  std::vector<Level> levels_{1};
  std::vector<Node> nodes_{1};
  std::vector<Shown> shown_;
};

}  // namespace opscope::gui
