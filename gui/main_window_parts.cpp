// The window's pages, menus and status bar.

#include <QCheckBox>
#include <QFile>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QStatusBar>
#include <QTabWidget>
#include <QTimer>
#include <QVBoxLayout>

#include <QToolButton>
#include "gui/main_window.hpp"
#include "gui/pages/cache_page.hpp"
#include "gui/pages/compare_page.hpp"
#include "gui/pages/flame_page.hpp"
#include "gui/pages/layouts_page.hpp"
#include "gui/pages/ops_page.hpp"
#include "gui/pages/resources_page.hpp"
#include "gui/pages/results_page.hpp"
#include "gui/pages/summary_page.hpp"
#include "gui/pages/timeline_page.hpp"
#include "gui/text.hpp"
#include "gui/theme.hpp"
#include "gui/widgets/facet_picker.hpp"
#include "gui/widgets/focus_ring.hpp"
#include "gui/widgets/search_box.hpp"
#include "gui/widgets/table_card.hpp"
#include "gui/widgets/timeline_view.hpp"

namespace opscope::gui {

MainWindow::MainWindow(QSettings* settings)
    : settings_(settings),
      loading_(new Job(this)),
      selecting_(new Job(this)),
      measuring_(new Job(this)),
      stack_(new QStackedWidget),
      tabs_(new QTabWidget),
      notice_(plain_label()),
      showing_(plain_label()),
      activity_(plain_label()),
      steady_(new QCheckBox("&Steady steps only")),
      clear_range_(new QPushButton("&Clear range")),
      cancel_(new QPushButton("Cancel")),
      progress_(new QProgressBar),
      facets_(new FacetPicker),
      recorder_(new RecordDialog(this, settings)) {
  setWindowTitle("opscope");
  setWindowIcon(application_icon());
  setAcceptDrops(true);
  resize(1280, 800);
  build_notice();
  auto* centre = new QWidget;
  auto* layout = new QVBoxLayout(centre);
  layout->setContentsMargins(0, 0, 0, 0);
  layout->setSpacing(0);
  layout->addWidget(banner_);
  layout->addWidget(stack_, 1);
  setCentralWidget(centre);
  stack_->addWidget(welcome());
  stack_->addWidget(tabs_);
  build_pages();
  build_menus();
  build_status_bar();
  for (const Job* job : {loading_, selecting_, measuring_})
    connect(job, &Job::failed, this,
            [this](const QString& message) { show_failure(problem_ = message); });
  connect(recorder_, &RecordDialog::finished_run, this, &MainWindow::open_run);
  connect(recorder_, &RecordDialog::failed, this, [this](const QString& message) {
    show_failure(message);
    show_output_->show();
  });
  new FocusRing(this);
  use_theme(settings_ != nullptr && settings_->value("dark", is_dark_theme()).toBool());
  if (settings_ == nullptr) return;
  restoreGeometry(settings_->value("geometry").toByteArray());
  for (TableCard* table : findChildren<TableCard*>()) table->remember_in(settings_);
  steady_->setChecked(settings_->value("steady").toBool());
}

void MainWindow::build_notice() {
  banner_ = new QWidget;
  banner_->setObjectName("banner");
  banner_->setStyleSheet("#banner { background: #f0e442 } #notice { color: black }");
  notice_->setObjectName("notice");
  show_output_ = new QPushButton("Show the &output");
  show_output_->setObjectName("show_output");
  connect(show_output_, &QPushButton::clicked, this,
          [this] { record(RecordDialog::Purpose::Record); });
  auto* row = new QHBoxLayout(banner_);
  row->setContentsMargins(6, 6, 6, 6);
  row->addWidget(notice_, 1);
  row->addWidget(show_output_);
  auto* dismiss = new QPushButton("Dismiss");
  dismiss->setObjectName("dismiss");
  connect(dismiss, &QPushButton::clicked, banner_, &QWidget::hide);
  row->addWidget(dismiss);
  banner_->hide();
}

QWidget* MainWindow::welcome() {
  auto* widget = new QWidget;
  auto* layout = new QVBoxLayout(widget);
  layout->setSpacing(14);
  auto* icon = new QLabel;
  icon->setPixmap(application_icon().pixmap(88));
  QLabel* text = plain_label(
      "Drop a file here, or two to compare before and after.\n\n"
      "opscope opens its own traces, logs from ONEDNN_VERBOSE=2, and profiles from\n"
      "PyTorch, ONNX Runtime, OpenVINO, PaddlePaddle and MXNet.");
  text->setWordWrap(false);
  text->setAlignment(Qt::AlignCenter);
  auto* opening = new QPushButton("Open a file…");
  auto* recording = new QPushButton("Record or tune a program…");
  connect(opening, &QPushButton::clicked, this, [this] { choose_files(false); });
  connect(recording, &QPushButton::clicked, this,
          [this] { record(RecordDialog::Purpose::Record); });
  layout->addStretch(2);
  for (QWidget* part : std::initializer_list<QWidget*>{icon, text, opening, recording})
    layout->addWidget(part, 0, Qt::AlignHCenter);
  for (QPushButton* button : {opening, recording}) button->setMinimumWidth(260);
  layout->addStretch(3);
  return widget;
}

void MainWindow::build_pages() {
  auto* timeline = new TimelinePage;
  auto* comparison = new ComparePage;
  tabs_->setDocumentMode(true);
  for (Page* added : std::initializer_list<Page*>{
           new SummaryPage, new OpsPage, new LayoutsPage, new CachePage, timeline, comparison,
           new ResultsPage, new FlamePage, new ResourcesPage}) {
    const QString name = page_names()[tabs_->count()];
    tabs_->addTab(added, name[0].toUpper() + name.mid(1));
    connect(added, &Page::link_followed, this, &MainWindow::follow);
  }
  connect(tabs_, &QTabWidget::tabBarClicked, this, [this](int index) {
    if (index >= 0) show_page(page_names()[index]);
  });
  run_again_ = new QPushButton("Run a&gain and compare");
  run_again_->setObjectName("run_again");
  run_again_->setFlat(true);
  tabs_->setCornerWidget(run_again_);
  run_again_->hide();
  connect(run_again_, &QPushButton::clicked, this, &MainWindow::run_again);
  connect(timeline->timeline(), &TimelineView::range_chosen, this,
          [this](const std::optional<Selection::TimeRange>& range) {
            narrow([&](Narrowing& narrowing) { narrowing.time = range, narrowing.step.reset(); });
          });
  connect(timeline->timeline(), &TimelineView::step_chosen, this, [this](uint32_t index) {
    narrow([&](Narrowing& narrowing) { narrowing.step = index, narrowing.time.reset(); });
  });
  connect(comparison, &ComparePage::swap_asked, this, [this] {
    load([document = view_->document](JobState& state) {
      return with_sides_swapped(*document, state);
    });
  });
}

void MainWindow::build_menus() {
  const auto add = [this](QMenu* menu, const QString& text, const QKeySequence& keys,
                          const std::function<void()>& action) {
    QAction* added = menu->addAction(text, this, action);
    added->setShortcut(keys);
    return added;
  };
  QMenu* file = menuBar()->addMenu("&File");
  add(file, "&Open…", QKeySequence::Open, [this] { choose_files(false); });
  QMenu* recent = file->addMenu("Open r&ecent");
  connect(file, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& path :
         settings_ != nullptr ? settings_->value("recent").toStringList() : QStringList()) {
      recent->addAction(QString(path).replace('&', "&&"), this,
                        [this, path] { open({{}, {QFile::encodeName(path).toStdString()}}); });
    }
    recent->setEnabled(!recent->isEmpty());
  });
  needing_a_trace_ << add(file, "&Compare with…", QString("Ctrl+Shift+O"),
                          [this] { choose_files(true); });
  needing_a_trace_ << add(file, "Re&load", QString("F5"), [this] { open(view_->document->files); });
  add(file, "&Record…", QString("Ctrl+R"), [this] { record(RecordDialog::Purpose::Record); });
  needing_a_trace_ << add(file, "Run a&gain and compare", QString("Ctrl+Shift+R"),
                          [this] { run_again(); });
  add(file, "&Tune…", QString("Ctrl+T"), [this] { record(RecordDialog::Purpose::Tune); });
  needing_a_trace_ << add(file, "&Measure scenarios", QString("Ctrl+M"),
                          [this] { measure_scenarios(); });
  file->addSeparator();
  add(file, "&Quit", QString("Ctrl+Q"), [this] { close(); });

  QMenu* view = menuBar()->addMenu("&View");
  for (int i = 0; i < tabs_->count(); ++i) {
    needing_a_file_ << add(view, tabs_->tabText(i), QString("Ctrl+%1").arg(i + 1),
                           [this, i] { show_page(page_names()[i]); });
  }
  view->addSeparator();
  back_ = add(view, "‹ &Back", QKeySequence::Back, [this] { go_back(); });
  back_->setEnabled(false);
  auto* back = new QToolButton;
  back->setObjectName("back");
  back->setAutoRaise(true);
  back->setDefaultAction(back_);
  tabs_->setCornerWidget(back, Qt::TopLeftCorner);
  needing_a_file_ << add(view, "&Search", QKeySequence::Find, [this] {
    for (QLineEdit* box : tabs_->currentWidget()->findChildren<QLineEdit*>()) {
      if (dynamic_cast<SearchBox*>(box) != nullptr && box->isVisible())
        return box->setFocus(Qt::ShortcutFocusReason);
    }
  });
  needing_a_trace_ << add(view, "&Filter", QString("Ctrl+L"), [this] { facets_->setFocus(); });
  dark_ = add(view, "&Dark theme", QString("Ctrl+D"), [this] { use_theme(!is_dark_theme()); });
  dark_->setCheckable(true);
  add(menuBar()->addMenu("&Help"), "&About", {}, [this] {
    QMessageBox::about(this, "About opscope",
                       "opscope " OPSCOPE_VERSION
                       "\nA profiler for programs that run on oneDNN.\n\nThe viewer uses Qt "
                       "Charts, which is under the GNU GPL version 3.");
  });
  for (QAction* action : needing_a_file_ + needing_a_trace_) action->setEnabled(false);
}

void MainWindow::build_status_bar() {
  showing_->setObjectName("showing");
  showing_->setWordWrap(false);
  showing_->setIndent(6);
  progress_->setMaximumWidth(160);
  cancel_->setObjectName("cancel");
  steady_->setObjectName("steady");
  steady_->setEnabled(false);
  activity_->setWordWrap(false);
  statusBar()->addWidget(showing_, 1);
  statusBar()->addPermanentWidget(activity_);
  for (QWidget* part :
       std::initializer_list<QWidget*>{progress_, cancel_, clear_range_, facets_, steady_}) {
    statusBar()->addPermanentWidget(part);
    part->setVisible(part == steady_);
  }
  connect(steady_, &QCheckBox::clicked, this, [this](bool only) {
    narrow([&](Narrowing& narrowing) { narrowing.steady_only = only; });
  });
  connect(facets_, &FacetPicker::changed, this,
          [this] { narrow([&](Narrowing& narrowing) { narrowing.facet = facets_->chosen(); }); });
  connect(clear_range_, &QPushButton::clicked, this, &MainWindow::clear_range);
  connect(cancel_, &QPushButton::clicked, this, &MainWindow::cancel);
  auto* timer = new QTimer(this);
  connect(timer, &QTimer::timeout, this, &MainWindow::update_progress);
  timer->start(150);
}

}  // namespace opscope::gui
