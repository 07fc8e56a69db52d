#pragma once

#include "gui/row_filter.hpp"
#include "gui/widgets/cards.hpp"

class QLineEdit;
class QSettings;
class QToolButton;
class QTreeView;

namespace opscope::gui {

/// A result's table, with sorting, search, copying and export.
class TableCard : public Card {
  Q_OBJECT

 public:
  explicit TableCard(const QString& title, bool searchable = true);

  /// Where the user's widths and hidden columns are kept. It must outlive the card.
  void remember_in(QSettings* settings) { settings_ = settings; }
  void show_levels(std::vector<ResultModel::Level> levels,
                   const std::map<std::string, std::string>& also_shown = {});
  /// `|` separates alternatives.
  void search(const QString& text);
  /// Keeps the rows with these cells, until the button with the description is pressed.
  void require(const RowFilter::Cells& cells, const QString& description);
  void select_first();
  /// Selects the row of this name, and opens it. False if there is none.
  bool select_named(const std::string& name);
  /// The place of the current row in its table.
  std::optional<size_t> current_row() const;
  /// The whole table, byte for byte as the command line writes it. Throws if it cannot be written.
  void save(const QString& path) const;

 signals:
  /// With no names when no row is left.
  void row_chosen(const std::vector<std::string>& names);
  /// By a double click, or Enter.
  void row_activated(const std::vector<std::string>& names);

 private:
  void copy() const;
  void offer_columns(QPoint at);
  QString setting_name(int column) const;
  /// 0 for a hidden column; nothing where the user has not chosen.
  std::optional<int> chosen_width(int column) const;
  void choose_width(int column, std::optional<int> width);
  void fit_columns();
  void show_matches();
  void sort_by(int column);
  void open_way_to_matches(const QModelIndex& parent);
  void resizeEvent(QResizeEvent* event) override;

  ResultModel* model_;
  RowFilter* proxy_;
  QTreeView* view_;
  QLabel* matches_;
  QToolButton* requirement_;
  QLineEdit* search_ = nullptr;
  QSettings* settings_ = nullptr;
  std::map<QString, int> widths_;  ///< as chosen since the window opened
  bool is_fitting_ = false;
};

}  // namespace opscope::gui
