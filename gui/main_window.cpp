// What the window does. main_window_parts.cpp builds it.

#include "gui/main_window.hpp"

#include <QAction>
#include <QCheckBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QTabWidget>

#include "gui/pages/cache_page.hpp"
#include "gui/pages/layouts_page.hpp"
#include "gui/pages/ops_page.hpp"
#include "gui/pages/results_page.hpp"
#include "gui/record_dialog.hpp"
#include "gui/text.hpp"
#include "gui/theme.hpp"

namespace opscope::gui {
namespace {

std::string to_path(const QString& name) { return QFile::encodeName(name).toStdString(); }

QString file_name(const std::string& path) { return QFileInfo(to_qt(path)).fileName(); }

/// One file to look at, or before and after.
Files one_or_two(const QStringList& names) {
  return names.size() == 2 ? Files{{to_path(names[0])}, {to_path(names[1])}}
                           : Files{{}, {to_path(names[0])}};
}

}  // namespace

void MainWindow::load_result(const std::function<Result(JobState&)>& source, const Files& files) {
  problem_.clear();
  loading_->start([this, source, files](JobState& state) {
    return [this, files, result = source(state)] {
      findChild<ResultsPage*>()->show_result(result);
      stack_->setCurrentWidget(tabs_);
      tabs_->setCurrentWidget(page("results"));
      show_notice({});
      remember(files);
    };
  });
}

void MainWindow::measure_scenarios() {
  load_result([path = view_->document->files.after.front()](JobState& state) {
    return run_whatif(path, state);
  });
}

void MainWindow::open(const Files& files) {
  if (files.before.empty() && holds_result(files.after.front()))
    return load_result([path = files.after.front()](JobState&) { return read_result(path); },
                       files);
  load([files](JobState& state) { return load_document(files, state); },
       {.steady_only = steady_->isChecked()});
}

void MainWindow::select(const Selection& selection) {
  if (view_) load([document = view_->document](JobState&) { return document; }, selection);
}

void MainWindow::load(const std::function<std::shared_ptr<const Document>(JobState&)>& source,
                      const Selection& selection) {
  problem_.clear();
  loading_->start([this, source, selection](JobState& state) {
    return [this, view = make_view(source(state), selection, state)] { show_view(view); };
  });
}

void MainWindow::show_view(std::shared_ptr<const View> view) {
  const Document& document = *view->document;
  const bool is_new = !view_ || view_->document != view->document;
  const bool starts_comparing =
      !document.before.empty() && (!view_ || view_->document->before.empty());
  view_ = std::move(view);
  for (const QString& name : page_names()) page(name)->show_view(view_);
  stack_->setCurrentWidget(tabs_);
  if (starts_comparing && !has_chosen_page_) tabs_->setCurrentWidget(page("compare"));
  has_chosen_page_ = false;
  for (QAction* action : needing_a_file_) action->setEnabled(true);
  const QString shown = file_name(document.files.after.front());
  setWindowTitle(
      (document.before.empty() ? shown : file_name(document.files.before.front()) + " → " + shown) +
      " — opscope");
  showing_->setText(QString("%1%2: %3")
                        .arg(document.before.empty() ? "" : "All pages but Compare show ", shown,
                             to_qt(view_->selection.describe())));
  steady_->setEnabled(document.profile().steps.steady_count() > 0);
  clear_range_->setVisible(view_->selection.time.has_value());
  const auto& warnings = document.profile().trace.warnings;
  show_notice(warnings.empty() ? ""
                               : to_qt(warnings.front()).section('\n', 0, 0) +
                                     (warnings.size() > 1 ? " The summary lists more." : ""));
  if (is_new) remember(document.files);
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

void MainWindow::show_finding(const QString& id) {
  static const QMap<QString, QString> causes{
      {"weights-reordered", "repacked"},       {"weights-mispacked", "mispacked"},
      {"layout-round-trips", "round-trip"},    {"op-breaks-layout", "layout-break"},
      {"type-round-trips", "type-conversion"}, {"slow-reorder", ""}};
  static const QMap<QString, QString> reasons{
      {"new-shapes", "new-shape"}, {"cache-evictions", "eviction"}, {"repeated-creation", ""}};
  static const QMap<QString, std::pair<GroupKey, QString>> groupings{
      {"reference-kernel", {GroupKey::Impl, "ref"}},
      {"emulated-precision", {GroupKey::Dtype, "16"}},
      {"channel-padding", {GroupKey::Shape, "convolution"}},
      {"thread-count", {GroupKey::Thread, ""}}};
  if (causes.contains(id)) {
    findChild<LayoutsPage*>()->search(causes[id]);
    show_page("layouts");
  } else if (reasons.contains(id)) {
    findChild<CachePage*>()->search(reasons[id]);
    show_page("cache");
  } else {
    const auto [key, search] =
        groupings.value(id, {default_group_key(view_->document->profile()), ""});
    findChild<OpsPage*>()->show_grouping(key, search);
    show_page("ops");
  }
}

void MainWindow::use_theme(bool dark) {
  set_dark_theme(dark);
  dark_->setChecked(dark);
  findChild<ResultsPage*>()->redraw();
  if (view_ && !loading_->is_running()) select(view_->selection);
}

bool MainWindow::is_busy() const {
  return std::ranges::any_of(findChildren<Job*>(), &Job::is_running);
}

void MainWindow::update_progress() {
  const int percent = loading_->percent();
  progress_->setRange(0, percent < 0 ? 0 : 100);
  progress_->setValue(percent);
  progress_->setVisible(is_busy());
  cancel_->setVisible(is_busy());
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
