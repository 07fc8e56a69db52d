// What the window does. main_window_parts.cpp builds it.

#include "gui/main_window.hpp"

#include <QAction>
#include <QCheckBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QRegularExpression>
#include <QSettings>
#include <QTabWidget>

#include "gui/pages/cache_page.hpp"
#include "gui/pages/layouts_page.hpp"
#include "gui/pages/ops_page.hpp"
#include "gui/pages/results_page.hpp"
#include "gui/record_dialog.hpp"
#include "gui/text.hpp"
#include "gui/theme.hpp"
#include "gui/widgets/table_card.hpp"
#include "traces/support/text.hpp"

namespace opscope::gui {
namespace {

std::string to_path(const QString& name) { return QFile::encodeName(name).toStdString(); }

QString file_name(const std::string& path) { return QFileInfo(to_qt(path)).fileName(); }

QString first_warning(const Document& document) {
  const auto& warnings = document.profile().trace.warnings;
  return warnings.empty() ? ""
                          : to_qt(warnings.front()).section('\n', 0, 0) +
                                (warnings.size() > 1 ? " The summary lists more." : "");
}

/// A search that finds each of the names.
QString any_of(const std::vector<std::string>& names) { return to_qt(join(names, "|")); }

/// One file to look at, or before and after.
Files one_or_two(const QStringList& names) {
  return names.size() == 2 ? Files{{to_path(names[0])}, {to_path(names[1])}}
                           : Files{{}, {to_path(names[0])}};
}

}  // namespace

void MainWindow::load_result(const std::function<Result(JobState&)>& source,
                             const std::string& path, bool is_measured) {
  problem_.clear();
  (is_measured ? measuring_ : loading_)->start([=, this](JobState& state) {
    return [=, this, result = source(state)] {
      shows_measurement_ = is_measured;
      findChild<ResultsPage*>()->show_result(result, file_name(path));
      stack_->setCurrentWidget(tabs_);
      tabs_->setCurrentWidget(page("results"));
      for (QAction* action : needing_a_file_) action->setEnabled(true);
      if (!view_) setWindowTitle(file_name(path) + " — opscope");
      show_notice(view_ ? first_warning(*view_->document) : "");
      remember({{}, {path}});
    };
  });
}

void MainWindow::measure_scenarios() {
  const std::string path = view_->document->files.after.front();
  load_result([path](JobState& state) { return run_whatif(path, state); }, path, true);
}

void MainWindow::open(const Files& files) {
  const std::string& path = files.after.front();
  if (files.before.empty() && holds_result(path))
    return load_result([path](JobState&) { return read_result(path); }, path, false);
  load([files](JobState& state) { return load_document(files, state); });
}

void MainWindow::select(const Selection& selection) {
  if (!view_) return;
  selecting_->start([this, document = view_->document, selection](JobState& state) {
    return [this, view = make_view(document, selection, state)] { show_view(view); };
  });
}

void MainWindow::load(const std::function<std::shared_ptr<const Document>(JobState&)>& source) {
  problem_.clear();
  loading_->start(
      [this, source, selection = Selection{.steady_only = steady_->isChecked()}](JobState& state) {
        return [this, view = make_view(source(state), selection, state)] {
          show_document(*view->document);
          show_view(view);
        };
      });
}

void MainWindow::cancel() {
  for (Job* job : {loading_, selecting_, measuring_}) job->cancel();
  if (view_) show_view(view_);  // takes back a selection that was only asked for
}

/// Puts away what belongs to the document before it.
void MainWindow::show_document(const Document& document) {
  selecting_->cancel();
  measuring_->cancel();
  if (std::exchange(shows_measurement_, false)) findChild<ResultsPage*>()->show_result({}, {});
  if (tabs_->currentWidget() == page("results") && !has_chosen_page_)
    tabs_->setCurrentWidget(page("summary"));
  if (view_ && view_->document->files.after != document.files.after) {
    for (TableCard* table : findChildren<TableCard*>()) table->search({});
  }
  const bool starts_comparing =
      !document.before.empty() && (!view_ || view_->document->before.empty());
  stack_->setCurrentWidget(tabs_);
  if (starts_comparing && !has_chosen_page_) tabs_->setCurrentWidget(page("compare"));
  has_chosen_page_ = false;
  for (QAction* action : needing_a_file_ + needing_a_trace_) action->setEnabled(true);
  const QString shown = file_name(document.files.after.front());
  setWindowTitle(
      (document.before.empty() ? shown : file_name(document.files.before.front()) + " → " + shown) +
      " — opscope");
  steady_->setEnabled(document.profile().steps.steady_count() > 0);
  show_notice(first_warning(document));
  remember(document.files);
}

void MainWindow::show_view(std::shared_ptr<const View> view) {
  view_ = std::move(view);
  for (const QString& name : page_names()) page(name)->show_view(view_);
  const Document& document = *view_->document;
  showing_->setText(QString("%1%2: %3")
                        .arg(document.before.empty() ? "" : "All pages but Compare show ",
                             file_name(document.files.after.front()),
                             to_qt(view_->selection.describe())));
  if (steady_->isEnabled()) steady_->setChecked(view_->selection.steady_only);
  clear_range_->setVisible(view_->selection.time.has_value());
}

void MainWindow::show_notice(const QString& text) {
  notice_->setText("⚠ " + text);
  notice_->setVisible(!text.isEmpty());
}

Page* MainWindow::page(const QString& name) const {
  return static_cast<Page*>(tabs_->widget(static_cast<int>(page_names().indexOf(name))));
}

void MainWindow::show_page(const QString& name) {
  has_chosen_page_ = !view_;
  tabs_->setCurrentWidget(page(name));
  page(name)->setFocus();
}

void MainWindow::show_finding(const FindingRows& rows) {
  if (view_->selection.time) select({.steady_only = steady_->isChecked()});
  if (const auto* conversions = std::get_if<ConversionRows>(&rows)) {
    findChild<LayoutsPage*>()->search(conversions->cause ? to_qt(to_string(*conversions->cause))
                                                         : "");
    show_page("layouts");
  } else if (const auto* misses = std::get_if<MissRows>(&rows)) {
    findChild<CachePage*>()->search(misses->reason ? to_qt(to_string(*misses->reason)) : "");
    show_page("cache");
  } else {
    const auto& [key, names] = std::get<ReportRows>(rows);
    findChild<OpsPage*>()->show_grouping(
        key.value_or(default_group_key(view_->document->profile())), any_of(names));
    show_page("ops");
  }
}

void MainWindow::use_theme(bool dark) {
  set_dark_theme(dark);
  dark_->setChecked(dark);
  findChild<ResultsPage*>()->redraw();
  if (view_) show_view(view_);
}

bool MainWindow::is_busy() const {
  return std::ranges::any_of(findChildren<Job*>(), &Job::is_running);
}

void MainWindow::update_progress() {
  const int percent = loading_->percent();
  progress_->setRange(0, percent < 0 ? 0 : 100);
  progress_->setValue(percent);
  progress_->setVisible(is_busy());
  cancel_->setVisible(loading_->is_running() || selecting_->is_running() ||
                      measuring_->is_running());
  activity_->setText(loading_->is_running()     ? "Loading"
                     : measuring_->is_running() ? "Measuring"
                     : is_busy()                ? "Analysing"
                                                : "");
}

void MainWindow::choose_files(bool to_compare) {
  const QStringList names =
      QFileDialog::getOpenFileNames(this, to_compare ? "Choose the run or runs after the change"
                                                     : "Open one file, or before and after");
  if (names.isEmpty()) return;
  if (!to_compare)
    return names.size() > 2 ? show_notice("Open one file, or two to compare.")
                            : open(one_or_two(names));
  Files files{view_->document->files.after, {}};
  for (const QString& name : names) files.after.push_back(to_path(name));
  open(files);
}

void MainWindow::record() {
  auto* dialog = new RecordDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  connect(dialog, &RecordDialog::recorded, this,
          [this](const QString& path) { open(one_or_two({path})); });
  dialog->open();
}

void MainWindow::remember(const Files& files) {
  constexpr qsizetype kRemembered = 10;
  if (settings_ == nullptr) return;
  QStringList recent = settings_->value("recent").toStringList();
  for (const auto* side : {&files.before, &files.after}) {
    const QFileInfo file(side->empty() ? "" : QFile::decodeName(side->front().c_str()));
    if (!file.isFile()) continue;
    recent.removeAll(file.absoluteFilePath());
    recent.prepend(file.absoluteFilePath());
  }
  settings_->setValue("recent", recent.mid(0, kRemembered));
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  const auto urls = event->mimeData()->urls();
  if (!urls.isEmpty() && urls.size() <= 2 && std::ranges::all_of(urls, &QUrl::isLocalFile))
    event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  QStringList names;
  for (const QUrl& url : event->mimeData()->urls()) names << url.toLocalFile();
  if (!names.isEmpty()) open(one_or_two(names));
}

void MainWindow::closeEvent(QCloseEvent* /*event*/) {
  if (settings_ == nullptr) return;
  settings_->setValue("geometry", saveGeometry());
  settings_->setValue("dark", is_dark_theme());
  settings_->setValue("steady", steady_->isChecked());
}

}  // namespace opscope::gui
