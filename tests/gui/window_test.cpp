// Drives the real window, with a model tester on every model.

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

using namespace opscope;
using namespace opscope::gui;

namespace {

constexpr const char* kMarkup = "<b>=pool</b>";

/// Five steps of conv (4 ms, and 2 ms of weight reorder if `repacks`), relu (1 ms), pool (3 ms).
std::string five_steps(bool repacks) {
  test::Script script;
  for (int step = 0; step < 5; ++step) {
    script.begin(EventKind::Step, "step").begin(EventKind::Op, "conv", "features.0");
    script.create(test::convolution(8, 16), step == 0 ? CacheState::Miss : CacheState::Hit, 0);
    if (repacks) script.exec(test::reorder("abcd", "ABcd8b8a", "16x8x3x3"), 2);
    script.exec(test::convolution(8, 16), 4).end().op("relu", 1).op(kMarkup, 3).end();
  }
  return encode_trace_file(script.finish());
}

QByteArray contents(const QString& path) {
  QFile file(path);
  return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

QByteArray command_line(const QStringList& words) {
  QProcess process;
  process.start(QCoreApplication::applicationDirPath() + "/opscope", words);
  process.waitForFinished();
  return process.readAllStandardOutput();
}

}  // namespace

class WindowTest : public QObject {
  Q_OBJECT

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
    QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
  }

  void cleanup() { window_.reset(); }

  void summary_opens_on_the_answer_and_leads_to_its_rows() {
    open({{}, {"before"}}, "summary");
    QCOMPARE(part<QLabel>("summary", "headline")->text(), "10.0 ms a step");
    QCOMPARE(column("summary", 0), QStringList({"conv", kMarkup, "relu"}));
    click_button("summary", "Copy fix");
    QVERIFY(!QApplication::clipboard()->text().isEmpty());
    click_button("summary", "Show rows");
    QVERIFY(window_->page("layouts")->isVisible());
    QCOMPARE(part<QLineEdit>("layouts")->text(), "repacked");
    QCOMPARE(column("layouts", 0).size(), 1);
  }

  void a_finding_about_ops_leads_to_those_ops() {
    test::Script script;
    for (int step = 0; step < 5; ++step) {
      script.begin(EventKind::Step, "step")
          .begin(EventKind::Op, "conv")
          .exec(test::convolution(8, 8), 8)
          .end();
      script.op("aten::relu_", 2).end();
    }
    write("unfused", encode_trace_file(script.finish()));
    open({{}, {"unfused"}}, "summary");
    click_button("summary", "Show rows");
    QCOMPARE(column("ops", 0), QStringList{"aten::relu_"});
  }

  void ops_sort_by_number_filter_and_expand() {
    open({{}, {"before"}}, "ops");
    const QHeaderView* header = part<QTreeView>("ops")->header();
    const auto click_total = [&] {
      QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                        {header->sectionViewportPosition(2) + header->sectionSize(2) / 2, 8});
    };
    // As text, 5 would sort after 15 and 30.
    click_total();
    const QStringList one_way = column("ops", 0);
    click_total();
    QCOMPARE(QSet({one_way, column("ops", 0)}),
             QSet({QStringList{"relu", kMarkup, "conv"}, QStringList{"conv", kMarkup, "relu"}}));
    QTest::keyClicks(part<QLineEdit>("ops"), "CONV");
    QCOMPARE(column("ops", 0), QStringList{"conv"});
    const QAbstractItemModel* model = part<QTreeView>("ops")->model();
    QCOMPARE(column("ops", 0, model->index(0, 0)), QStringList{"features.0"});
    QCOMPARE(model->rowCount(model->index(0, 0, model->index(0, 0))), 2);
    QVERIFY(
        part<QLabel>("ops", "words")->text().contains("3x3 convolution of 1x8x8x8 f32 in nChw8c"));
  }

  void exports_equal_the_command_lines() {
    open({{"before"}, {"after"}}, "compare");
    const auto exported = [&](const QString& page) {
      part<TableCard>(page)->save("table.csv");
      return contents("table.csv");
    };
    QVERIFY(exported("compare").contains("conv,"));
    QCOMPARE(exported("compare"), command_line({"diff", "before", "after", "--format=csv"}));
    open({{}, {"before"}}, "ops");
    QCOMPARE(exported("ops"), command_line({"report", "before", "--format=csv"}));
    QCOMPARE(exported("layouts"), command_line({"layouts", "before", "--format=csv"}));
    QCOMPARE(exported("cache"), command_line({"cache", "before", "--misses", "--format=csv"}));
    part<QComboBox>("ops")->setCurrentText("By impl");
    settle();
    QCOMPARE(exported("ops"), command_line({"report", "before", "--by=impl", "--format=csv"}));
    click_button("ops", "Copy");
    QVERIFY(QApplication::clipboard()->text().contains("\njit:avx2\t5\t20\t"));
  }

  void every_chart_saves_as_png_and_svg() {
    open({{"after"}, {"before"}}, "summary");
    int charts = 0;
    for (const QString& page : MainWindow::page_names()) {
      window_->show_page(page);
      settle();
      for (ChartCard* card : window_->page(page)->findChildren<ChartCard*>()) {
        card->save("chart.png");
        card->save("chart.svg");
        QVERIFY(QImage("chart.png").width() > 200);
        QVERIFY(QSvgRenderer(QString("chart.svg")).isValid());
        QVERIFY2(contents("chart.svg").contains("<text"), qPrintable(card->accessibleName()));
        ++charts;
      }
    }
    QCOMPARE(charts, 10);
  }

  void timeline_zooms_pans_and_filters_the_other_pages() {
    open({{}, {"before"}}, "timeline");
    auto* timeline = part<TimelineView>("timeline");
    QCOMPARE(timeline->scale().length_ns, 50e6);
    QTest::keyClick(timeline, Qt::Key_W);
    QVERIFY(timeline->scale().length_ns < 40e6);
    const double first_ns = timeline->scale().first_ns;
    QTest::keyClick(timeline, Qt::Key_D);
    QVERIFY(timeline->scale().first_ns > first_ns);
    QTest::keyClick(timeline, Qt::Key_Home);
    QTest::keyClick(timeline, Qt::Key_Right);
    QTest::keyClick(timeline, Qt::Key_Right);
    QCOMPARE(part<QLabel>("timeline", "details")->text(), "relu, 1.00 ms, step 0");

    // From inside the first pool to inside the third: the second and third steps' ops.
    const auto at = [&](double ms) {
      return QPoint(static_cast<int>(timeline->scale().x_of(to_ns(ms))), 75);
    };
    QTest::mousePress(timeline->viewport(), Qt::LeftButton, {}, at(9));
    QTest::mouseMove(timeline->viewport(), at(29));
    QTest::mouseRelease(timeline->viewport(), Qt::LeftButton, {}, at(29));
    settle();
    QCOMPARE(column("ops", 1), QStringList({"2", "2", "2"}));
    QTest::keyClick(timeline, Qt::Key_Escape);
    settle();
    QCOMPARE(column("ops", 1), QStringList({"5", "5", "5"}));
  }

  void a_range_inside_an_op_takes_that_op() {
    open({{}, {"before"}}, "timeline");
    emit part<TimelineView>("timeline")->range_chosen({{to_ns(10.5), to_ns(11), true}});
    settle();
    QCOMPARE(column("ops", 0), QStringList{"conv"});
    QCOMPARE(column("layouts", 0).size(), 1);
  }

  void a_search_opens_the_way_to_a_layer_and_ends_with_its_file() {
    open({{}, {"before"}}, "ops");
    QTest::keyClicks(part<QLineEdit>("ops"), "features|relu");
    QCOMPARE(column("ops", 0), QStringList({"conv", "relu"}));
    const auto* tree = part<QTreeView>("ops");
    QVERIFY(tree->isExpanded(tree->model()->index(0, 0)));
    part<QLineEdit>("ops")->setText("absent");
    settle();
    QCOMPARE(part<QLabel>("ops", "words")->text(), "No row is selected.");
    open({{}, {"after"}}, "ops");
    QCOMPARE(column("ops", 0).size(), 3);
  }

  void a_measurement_outlasts_a_selection_and_not_its_trace() {
    open({{}, {"before"}}, "ops");
    trigger("&Measure scenarios");
    window_->findChild<QCheckBox*>()->click();
    settle();
    QVERIFY(part<QLabel>("results", "facts")->isVisible());
    open({{}, {"after"}}, "results");
    QVERIFY(part<QLabel>("results", "explanation")->isVisible());
  }

  void a_cancelled_selection_is_taken_back() {
    open({{}, {"before"}}, "ops");
    window_->findChild<QCheckBox*>()->click();
    window_->findChild<QPushButton*>("cancel")->click();
    settle();
    QVERIFY(!window_->findChild<QCheckBox*>()->isChecked());
    QCOMPARE(column("ops", 1), QStringList({"5", "5", "5"}));
  }

  void layers_that_were_matched_by_order_show_their_calls() {
    for (const auto& [name, ms] : {std::pair("slow.log", 3), std::pair("fast.log", 2)}) {
      std::string log;
      for (int step = 0; step < 5; ++step)
        log += test::exec(test::convolution(8, 8), ms) + test::exec(test::convolution(8, 16), 1);
      write(name, log);
    }
    open({{"slow.log"}, {"fast.log"}}, "compare");
    part<QComboBox>("compare")->setCurrentText("By layer");
    settle();
    const auto cards = window_->page("compare")->findChildren<ChartCard*>();
    (*std::ranges::find(cards, "Calls' times", &ChartCard::accessibleName))->save("chart.svg");
    QVERIFY(contents("chart.svg").contains("before (4)") &&
            contents("chart.svg").contains("after (4)"));
  }

  void compares_and_swaps() {
    window_->open({{"before"}, {"after"}});
    settle();
    QVERIFY(window_->page("compare")->isVisible());
    QVERIFY(part<QLabel>("compare", "headline")->text().contains("1.25x"));
    QTest::mouseClick(part<QPushButton>("compare", "swap"), Qt::LeftButton);
    settle();
    QVERIFY(part<QLabel>("compare", "headline")->text().contains("0.80x"));
  }

  void a_bad_or_cancelled_file_leaves_the_open_one() {
    open({{}, {"before"}}, "ops");
    write("junk", "nothing that opscope reads\n");
    open({{}, {"junk"}}, "ops");
    QVERIFY(window_->findChild<QLabel*>("notice")->text().contains("junk"));
    window_->open({{}, {"after"}});
    window_->findChild<QPushButton*>("cancel")->click();
    QTest::qWait(200);
    QCOMPARE(window_->windowTitle(), "before — opscope");
    QCOMPARE(column("ops", 0).size(), 3);
  }

  void a_page_that_cannot_be_filled_says_why() {
    write("table.csv", command_line({"report", "before", "--format=csv"}).toStdString());
    open({{}, {"table.csv"}}, "timeline");
    QVERIFY(part<QLabel>("timeline", "explanation")->isVisible());
    QVERIFY(part<QLabel>("timeline", "explanation")->text().contains("summary table"));
  }

  void a_verification_opens_beside_the_trace_with_both_curves() {
    open({{}, {"before"}}, "ops");
    QVERIFY(QDir().mkpath("data"));
    for (const std::string set : {"train", "t10k"}) {
      using namespace std::string_literals;
      write(QString::fromStdString("data/" + set + "-images"),
            "\0\0\x08\x03\0\0\0\x02\0\0\0\x10\0\0\0\x10"s + std::string(256, 'a') +
                std::string(256, 'z'));
      write(QString::fromStdString("data/" + set + "-labels"), "\0\0\x08\x01\0\0\0\x02\0\x01"s);
    }
    write("curves.json",
          command_line({"verify", "mnist", "--data=data", "--epochs=3", "--format=json"})
              .toStdString());
    window_->open({{}, {"curves.json"}});
    settle();
    QVERIFY(window_->page("results")->isVisible());
    QVERIFY(part<QLabel>("results", "facts")->text().contains("agree within"));
    const auto charts = window_->page("results")->findChildren<ChartCard*>();
    QCOMPARE(charts.size(), 2);
    charts.front()->save("chart.svg");
    QVERIFY(contents("chart.svg").contains("oneDNN") &&
            contents("chart.svg").contains("reference"));
    QCOMPARE(column("ops", 0).size(), 3);
  }

  void names_are_never_markup() {
    open({{"before"}, {"after"}}, "ops");
    for (const QLabel* label : window_->findChildren<QLabel*>())
      QVERIFY2(label->textFormat() == Qt::PlainText || label->text().isEmpty(),
               qPrintable(label->text()));
    const QModelIndex pool = part<QTreeView>("ops")->model()->index(1, 0);
    QCOMPARE(pool.data(Qt::ToolTipRole).toString(), "<span>&lt;b&gt;=pool&lt;/b&gt;</span>");
  }

  void a_dropped_file_opens_and_is_remembered() {
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(folder_.filePath("after"))});
    QDragEnterEvent enter({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({50, 50}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(window_.get(), &enter);
    QApplication::sendEvent(window_.get(), &drop);
    settle();
    QCOMPARE(part<QLabel>("summary", "headline")->text(), "8.00 ms a step");
    QCOMPARE(settings_->value("recent").toStringList(), QStringList{folder_.filePath("after")});
    window_->resize(1000, 700);
    window_->close();
    QCOMPARE(MainWindow(settings_.get()).size(), QSize(1000, 700));
  }

  void the_dialog_records_a_command_and_opens_it() {
    trigger("&Record…");
    const auto* dialog = window_->findChild<RecordDialog*>();
    dialog->findChild<QLineEdit*>("command")->setText("'" + QCoreApplication::applicationDirPath() +
                                                      "/opscope-runner' model=mnist steps=3");
    dialog->findChild<QPushButton*>("start")->click();
    QTRY_VERIFY_WITH_TIMEOUT(column("summary", 0).contains("MaxPool"), 60000);
  }
};

/// Qt's X11 plugin loads D-Bus, which keeps a buffer to the end.
extern "C" const char* __lsan_default_suppressions() { return "leak:libdbus-1.so"; }

QTEST_MAIN(WindowTest)
#include "window_test.moc"
