#pragma once

// The real window, with a model tester on every model.

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QDropEvent>
#include <QHeaderView>
#include <QLineEdit>
#include <QMimeData>
#include <QProcess>
#include <QPushButton>
#include <QSettings>
#include <QSvgRenderer>
#include <QTemporaryDir>
#include <QTest>
#include <QToolButton>
#include <QTreeView>

#include "gui/main_window.hpp"
#include "gui/pages/page.hpp"
#include "gui/record_dialog.hpp"
#include "gui/text.hpp"
#include "gui/widgets/table_card.hpp"
#include "gui/widgets/timeline_view.hpp"
#include "tests/support/traces.hpp"
#include "traces/file/trace_file.hpp"

namespace opscope::gui {

constexpr const char* kMarkup = "<b>=pool</b>";

/// Five steps of conv (4 ms, and 2 ms of weight reorder if `repacks`), relu (1 ms), pool (3 ms).
inline std::string five_steps(bool repacks) {
  test::Script script;
  for (int step = 0; step < 5; ++step) {
    script.begin(EventKind::Step, "step").begin(EventKind::Op, "conv", "features.0");
    script.create(test::convolution(8, 16), step == 0 ? CacheState::Miss : CacheState::Hit, 0);
    if (repacks) script.exec(test::reorder("abcd", "ABcd8b8a", "16x8x3x3"), 2);
    script.exec(test::convolution(8, 16), 4).end().op("relu", 1).op(kMarkup, 3).end();
  }
  return encode_trace_file(script.finish());
}

inline QByteArray contents(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

inline QByteArray command_line(const QStringList& words) {
  QProcess process;
  process.start(QCoreApplication::applicationDirPath() + "/opscope", words);
  process.waitForFinished();
  return process.readAllStandardOutput();
}

class WindowFixture : public QObject {
  Q_OBJECT

 protected:
  QTemporaryDir folder_;
  std::unique_ptr<QSettings> settings_;
  std::unique_ptr<MainWindow> window_;

  void write(const QString& name, const std::string& bytes) {
    QFile file(name);
    QVERIFY(file.open(QIODevice::WriteOnly));
    file.write(QByteArray::fromStdString(bytes));
  }
  void settle() {
    QVERIFY(QTest::qWaitFor([&] { return !window_->is_busy(); }, 60000));
    QTest::qWait(30);
  }
  void open(const Files& files, const QString& page) {
    window_->open(files);
    settle();
    window_->show_page(page);
    settle();
  }
  template <typename Widget>
  Widget* part(const QString& page, const QString& name = {}) {
    return window_->page(page)->findChild<Widget*>(name);
  }
  QStringList column(const QString& page, int index, const QModelIndex& parent = {}) {
    const QAbstractItemModel* model = part<QTreeView>(page)->model();
    QStringList cells;
    for (int row = 0; row < model->rowCount(parent); ++row)
      cells << model->index(row, index, parent).data().toString();
    return cells;
  }
  void trigger(const QString& text) {
    const auto actions = window_->findChildren<QAction*>();
    (*std::ranges::find(actions, text, &QAction::text))->trigger();
  }
  void click_button(const QString& page, const QString& text) {
    const auto buttons = window_->page(page)->findChildren<QToolButton*>();
    const auto button = std::ranges::find(buttons, text, &QToolButton::text);
    QVERIFY(button != buttons.end());
    QTest::mouseClick(*button, Qt::LeftButton);
    settle();
  }

  /// To whatever has the focus, as a keyboard does.
  void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
    QVERIFY(QApplication::focusWidget() != nullptr);
    QTest::keyClick(QApplication::focusWidget(), key, modifiers);
    settle();
  }
  void type(const QString& text) {
    QTest::keyClicks(QApplication::focusWidget(), text);
    settle();
  }
  void drop(const QStringList& names) {
    QList<QUrl> urls;
    for (const QString& name : names) urls << QUrl::fromLocalFile(folder_.filePath(name));
    QMimeData data;
    data.setUrls(urls);
    QDragEnterEvent enter({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent dropped({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(window_.get(), &enter);
    QApplication::sendEvent(window_.get(), &dropped);
    settle();
  }
  /// Empty while there is no banner.
  QString notice() const {
    const auto* label = window_->findChild<QLabel*>("notice");
    return label->isVisible() ? label->text() : "";
  }

 private slots:
  void initTestCase() {
    QVERIFY(QDir::setCurrent(folder_.path()));
    write("before", five_steps(true));
    write("after", five_steps(false));
  }

  void init() {
    settings_ = std::make_unique<QSettings>("settings.ini", QSettings::IniFormat);
    settings_->clear();
    window_ = std::make_unique<MainWindow>(settings_.get());
    for (const QTreeView* view : window_->findChildren<QTreeView*>()) {
      new QAbstractItemModelTester(view->model(), view->model());
    }
    for (auto* model : window_->findChildren<ResultModel*>())
      new QAbstractItemModelTester(model, model);
    window_->show();
    window_->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(window_.get()));
  }

  void cleanup() { window_.reset(); }
};

/// Each runs the tests of one file, and returns how many failed.
int test_pages(const QStringList& arguments);
int test_navigation(const QStringList& arguments);
int test_usability(const QStringList& arguments);
int test_recording(const QStringList& arguments);

}  // namespace opscope::gui
