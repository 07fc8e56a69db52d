#include "gui/widgets/table_card.hpp"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QFile>
#include <QHeaderView>
#include <QPainter>
#include <QShortcut>
#include <QStyledItemDelegate>
#include <QToolButton>
#include <QTreeView>

#include <QMenu>
#include <QScopedValueRollback>
#include <QSettings>
#include "gui/text.hpp"
#include "gui/theme.hpp"
#include "gui/widgets/search_box.hpp"
#include "profiler/table/writers.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::gui {
namespace {

/// A change grows from the middle, so that its sign shows in more than colour.
class BarDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const QVariant share = index.data(ResultModel::kBarRole);
    if (!share.isValid()) return;
    const QString text = index.data().toString();
    const bool is_change = text.startsWith('+') || text.startsWith('-');
    const double length = std::clamp(share.toDouble(), -1.0, 1.0);
    const QRectF cell = QRectF(option.rect).adjusted(3, 3, -3, -3);
    QColor ink = colour(!is_change ? Ink::Compute : length < 0 ? Ink::Faster : Ink::Slower);
    ink.setAlpha(70);
    painter->fillRect(QRectF(is_change ? cell.center().x() : cell.left(), cell.top(),
                             length * cell.width() / (is_change ? 2 : 1), cell.height())
                          .normalized(),
                      ink);
  }

  /// Text keeps its distance from the number on its left.
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    QStyledItemDelegate::initStyleOption(option, index);
    if (index.column() > 0 && option->displayAlignment.testFlag(Qt::AlignLeft))
      option->text.prepend("  ");
  }

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    return QStyledItemDelegate::sizeHint(option, index) + QSize(4, 6);
  }
};

}  // namespace

TableCard::TableCard(const QString& title, bool searchable)
    : Card(title),
      model_(new ResultModel(this)),
      proxy_(new RowFilter(model_)),
      view_(new QTreeView),
      matches_(plain_label()),
      requirement_(new QToolButton) {
  setFocusProxy(view_);
  view_->setModel(proxy_);
  view_->setAccessibleName(title);
  view_->setItemDelegate(new BarDelegate(this));
  view_->setFrameShape(QFrame::NoFrame);
  view_->setUniformRowHeights(true);
  view_->setAlternatingRowColors(true);
  view_->setAllColumnsShowFocus(true);
  view_->setTextElideMode(Qt::ElideMiddle);
  view_->setSelectionMode(QAbstractItemView::ExtendedSelection);
  view_->header()->setStretchLastSection(false);
  view_->header()->setSortIndicator(-1, Qt::DescendingOrder);
  view_->setSortingEnabled(true);
  view_->header()->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(view_->header(), &QWidget::customContextMenuRequested, this, &TableCard::offer_columns);
  connect(view_->header(), &QHeaderView::sectionResized, this, [this](int column, int, int width) {
    if (!is_fitting_ && width > 0) choose_width(column, width);
  });
  add_content(view_);
  connect(view_, &QTreeView::expanded, this, &TableCard::fit_columns);
  connect(view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          [this](const QModelIndex& current) {
            if (current.isValid()) emit row_chosen(model_->names_at(proxy_->mapToSource(current)));
          });
  const auto activate = [this] {
    if (current_row())
      emit row_activated(model_->names_at(proxy_->mapToSource(view_->currentIndex())));
  };
  connect(view_, &QTreeView::doubleClicked, this, activate);
  for (const Qt::Key key : {Qt::Key_Return, Qt::Key_Enter})
    new QShortcut(key, view_, activate, Qt::WidgetShortcut);
  for (int column = 0; column < 9; ++column)
    new QShortcut(Qt::Key_1 + column, view_, [=, this] { sort_by(column); }, Qt::WidgetShortcut);

  auto* copying = new QAction("Copy", view_);
  copying->setShortcut(QKeySequence::Copy);
  copying->setShortcutContext(Qt::WidgetShortcut);
  connect(copying, &QAction::triggered, this, &TableCard::copy);
  view_->addAction(copying);
  view_->setContextMenuPolicy(Qt::ActionsContextMenu);
  matches_->setObjectName("matches");
  matches_->setWordWrap(false);
  requirement_->setObjectName("requirement");
  requirement_->setToolTip("Show every row again");
  add_control(matches_);
  add_control(requirement_);
  requirement_->hide();
  connect(requirement_, &QToolButton::clicked, this, [this] { require({}, {}); });
  if (searchable) {
    search_ = new SearchBox(title, view_);
    connect(search_, &QLineEdit::textChanged, this, [this](const QString& text) {
      proxy_->search(text);
      show_matches();
      select_first();
      view_->scrollToTop();
    });
    add_control(search_);
  }
  add_button("Columns", "Hide or show columns", [this] { offer_columns({}); });
  add_button("Copy", "Copy the selected rows, or all if one or none is selected", [this] {
    if (view_->selectionModel()->selectedRows().size() < 2) view_->selectAll();
    copy();
  });
  add_button("CSV…", "Save the whole table as CSV", [this] {
    ask_and_save(as_file_name(accessibleName()) + ".csv", "CSV table (*.csv)",
                 [this](const QString& path) { save(path); });
  });
}

void TableCard::show_levels(std::vector<ResultModel::Level> levels,
                            const std::map<std::string, std::string>& also_shown) {
  view_->setRootIsDecorated(levels.size() > 1);
  {
    const QScopedValueRollback fitting(is_fitting_, true);
    model_->set_levels(std::move(levels), also_shown);
  }
  proxy_->summary().isEmpty() ? fit_columns() : show_matches();
}

void TableCard::show_matches() {
  matches_->setText(proxy_->summary());
  {
    const QSignalBlocker fits_once(view_);
    open_way_to_matches({});
  }
  fit_columns();
  if (!view_->currentIndex().isValid()) select_first();
}

void TableCard::sort_by(int column) {
  if (column >= model_->columnCount()) return;
  const QHeaderView* header = view_->header();
  const bool descends = header->sortIndicatorSection() == column
                            ? header->sortIndicatorOrder() == Qt::AscendingOrder
                            : model_->headerData(column, Qt::Horizontal,
                                                 Qt::InitialSortOrderRole) == Qt::DescendingOrder;
  view_->sortByColumn(column, descends ? Qt::DescendingOrder : Qt::AscendingOrder);
}

void TableCard::open_way_to_matches(const QModelIndex& parent) {
  for (int row = 0; row < proxy_->rowCount(parent); ++row) {
    const QModelIndex index = proxy_->index(row, 0, parent);
    if (proxy_->is_match(index)) continue;
    view_->expand(index);
    open_way_to_matches(index);
  }
}

QString TableCard::setting_name(int column) const {
  return "columns/" + as_file_name(accessibleName()) + "/" +
         as_file_name(model_->headerData(column, Qt::Horizontal, Qt::DisplayRole).toString());
}

std::optional<int> TableCard::chosen_width(int column) const {
  const QString name = setting_name(column);
  if (const auto found = widths_.find(name); found != widths_.end()) return found->second;
  return settings_ != nullptr && settings_->contains(name)
             ? std::optional(settings_->value(name).toInt())
             : std::nullopt;
}

void TableCard::choose_width(int column, std::optional<int> width) {
  const QString name = setting_name(column);
  width ? void(widths_[name] = *width) : void(widths_.erase(name));
  if (settings_ != nullptr) width ? settings_->setValue(name, *width) : settings_->remove(name);
}

void TableCard::offer_columns(QPoint at) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  for (int column = 1; column < model_->columnCount(); ++column) {
    QAction* action = menu->addAction(model_->headerData(column, Qt::Horizontal, Qt::DisplayRole)
                                          .toString()
                                          .trimmed()
                                          .replace('&', "&&"));
    action->setCheckable(true);
    action->setChecked(!view_->isColumnHidden(column));
    connect(action, &QAction::toggled, this, [this, column](bool is_shown) {
      choose_width(column, is_shown ? std::nullopt : std::optional(0));
      fit_columns();
    });
  }
  menu->addSeparator();
  menu->addAction("Show all, and fit their widths", this, [this] {
    for (int column = 0; column < model_->columnCount(); ++column)
      choose_width(column, std::nullopt);
    fit_columns();
  });
  menu->popup(view_->header()->mapToGlobal(at));
}

/// Other texts give way to the names. Numbers never do, and the table scrolls if it must.
void TableCard::fit_columns() {
  constexpr int kNarrowestText = 130, kMostPadding = 60, kShrinkBy = 8, kWidest = 1000;
  const QScopedValueRollback fitting(is_fitting_, true);
  std::vector<int> fitted, texts;
  int spare = width() - 42;
  for (int column = 0; column < model_->columnCount(); ++column) {
    const auto chosen = chosen_width(column);
    view_->setColumnHidden(column, chosen == 0);
    if (chosen == 0) continue;
    view_->resizeColumnToContents(column);
    view_->setColumnWidth(
        column,
        chosen.value_or(std::min(view_->columnWidth(column),
                                 column == 0 ? std::max(width() / 2, kNarrowestText) : kWidest)));
    spare -= view_->columnWidth(column);
    if (!chosen) fitted.push_back(column);
    if (!chosen && column > 0 &&
        (model_->headerData(column, Qt::Horizontal, Qt::TextAlignmentRole).toInt() &
         Qt::AlignLeft) != 0)
      texts.push_back(column);
  }
  const auto width_of = [this](int column) { return view_->columnWidth(column); };
  const int padding =
      std::clamp(spare / std::max(static_cast<int>(fitted.size()), 1), 0, kMostPadding);
  for (const int column : fitted) view_->setColumnWidth(column, width_of(column) + padding);
  // The widest gives way first.
  for (; spare < 0 && !texts.empty(); spare += kShrinkBy) {
    const int widest = std::ranges::max(texts, {}, width_of);
    if (width_of(widest) <= kNarrowestText) break;
    view_->setColumnWidth(widest, width_of(widest) - kShrinkBy);
  }
}

void TableCard::resizeEvent(QResizeEvent* event) {
  Card::resizeEvent(event);
  fit_columns();
}

void TableCard::search(const QString& text) {
  require({}, {});
  if (search_ != nullptr) search_->setText(text);
}

void TableCard::require(const RowFilter::Cells& cells, const QString& description) {
  if (search_ != nullptr && !cells.empty()) search_->clear();
  proxy_->require(cells);
  requirement_->setText(
      fontMetrics().elidedText(description, Qt::ElideMiddle, 260).replace('&', "&&") + "  ✕");
  requirement_->setVisible(!cells.empty());
  show_matches();
}

bool TableCard::select_named(const std::string& name) {
  for (int row = 0; row < proxy_->rowCount(); ++row) {
    const QModelIndex index = proxy_->index(row, 0);
    if (model_->names_at(proxy_->mapToSource(index)) != std::vector{name}) continue;
    view_->setCurrentIndex(index);
    view_->expand(index);
    view_->scrollTo(index, QAbstractItemView::PositionAtTop);
    return true;
  }
  return false;
}

std::optional<size_t> TableCard::current_row() const {
  if (!view_->currentIndex().isValid()) return std::nullopt;
  return model_->table_row(proxy_->mapToSource(view_->currentIndex()));
}

void TableCard::select_first() {
  proxy_->rowCount() > 0 ? view_->setCurrentIndex(proxy_->index(0, 0)) : emit row_chosen({});
}

void TableCard::copy() const {
  const CsvStyle tabs{'\t'};
  const auto& columns = model_->table().columns;
  std::string text = csv_header(columns, tabs);
  QModelIndexList rows = view_->selectionModel()->selectedRows();
  std::ranges::stable_sort(
      rows, {}, [this](const QModelIndex& index) { return view_->visualRect(index).top(); });
  for (const QModelIndex& index : rows) {
    Row row = model_->row_at(proxy_->mapToSource(index));
    row.resize(columns.size());  // a finer row has columns for its keys too
    text += csv_row(row, tabs);
  }
  QApplication::clipboard()->setText(QString::fromStdString(text));
}

void TableCard::save(const QString& path) const {
  OutputFile file(QFile::encodeName(path).toStdString());
  file.write(to_csv(model_->table()));
  file.commit();
}

}  // namespace opscope::gui
