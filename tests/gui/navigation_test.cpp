// Getting about by mouse and by keyboard.

#include <QScrollBar>
#include <QSpinBox>
#include <QTabWidget>

#include "gui/widgets/flame_view.hpp"
#include "gui/widgets/heat_map.hpp"
#include "gui/widgets/link_list.hpp"
#include "tests/gui/window_fixture.hpp"

namespace opscope::gui {

class NavigationTest : public WindowFixture {
  Q_OBJECT

  TimelineView* timeline() { return part<TimelineView>("timeline"); }
  QPoint at(double ms, int y) { return {static_cast<int>(timeline()->scale().x_of(to_ns(ms))), y}; }
  void drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {}) {
    QWidget* surface = timeline()->viewport();
    QTest::mousePress(surface, Qt::LeftButton, modifiers, from);
    QMouseEvent move(QEvent::MouseMove, to, surface->mapToGlobal(to), Qt::NoButton, Qt::LeftButton,
                     modifiers);
    QApplication::sendEvent(surface, &move);
    QTest::mouseRelease(surface, Qt::LeftButton, modifiers, to);
    settle();
  }
  /// Less the margins.
  std::pair<double, double> ms_in_view() {
    const TimeScale& scale = timeline()->scale();
    return {std::round((scale.first_ns + scale.length_ns / 22) / 1e6),
            std::round((scale.first_ns + scale.length_ns * 21 / 22) / 1e6)};
  }
  QString status() { return window_->findChild<QLabel*>("showing")->text(); }
  void click_link(const QString& page, const QString& text) {
    auto* links = part<LinkList>(page);
    const auto items = links->findItems(text, Qt::MatchExactly);
    QCOMPARE(items.size(), 1);
    QTest::mouseClick(links->viewport(), Qt::LeftButton, {},
                      links->visualItemRect(items[0]).center());
    settle();
  }
  /// 200 ms of start-up, and then steps that begin at 200, 240, 251, 261, 273 and 282 ms.
  void open_uneven_steps() {
    test::Script script;
    script.op("load", 200);
    for (const double ms : {40, 11, 10, 12, 9, 13})
      script.begin(EventKind::Step, "step").op("conv", ms - 1).op("relu", 1).end();
    write("uneven", encode_trace_file(script.finish()));
    open({{}, {"uneven"}}, "timeline");
  }

  static constexpr int kOnSteps = 52, kOnOps = 81;

 private slots:
  void the_timeline_opens_on_the_median_step_and_turns_like_pages() {
    open_uneven_steps();
    auto* picker = part<QSpinBox>("timeline");
    QCOMPARE(picker->value(), 1);
    QCOMPARE(ms_in_view(), std::pair(240.0, 251.0));
    press(Qt::Key_PageDown);
    QCOMPARE(ms_in_view(), std::pair(251.0, 261.0));
    click_button("timeline", "›");
    QCOMPARE(picker->value(), 3);
    click_button("timeline", "‹");
    QCOMPARE(ms_in_view(), std::pair(251.0, 261.0));
    picker->setFocus(Qt::TabFocusReason);
    type("4");
    press(Qt::Key_Return);
    QCOMPARE(ms_in_view(), std::pair(273.0, 282.0));
    click_button("timeline", "Typical");
    QCOMPARE(picker->value(), 1);
  }

  void a_clicked_step_narrows_the_pages_and_they_follow_the_picker() {
    open_uneven_steps();
    press(Qt::Key_Home);
    QTest::mouseClick(timeline()->viewport(), Qt::LeftButton, {}, at(266, kOnSteps));
    settle();
    QCOMPARE(ms_in_view(), std::pair(261.0, 273.0));
    QCOMPARE(status(), "uneven: step 3");
    QCOMPARE(column("ops", 2), QStringList({"11.00", "1.00"}));
    press(Qt::Key_PageDown);
    QCOMPARE(part<QLabel>("summary", "headline")->text(), "9.00 ms in step 4");
    press(Qt::Key_Escape);
    QCOMPARE(status(), "uneven: the whole trace");
  }

  void only_the_threads_that_work_in_view_have_rows() {
    // Each of sixty requests has a thread of its own.
    test::Script script;
    for (int request = 0; request < 60; ++request) {
      if (request > 0) script.new_thread().wait(20.0 * request);
      script.begin(EventKind::Step, "step").op(fmt::format("conv{}", request), 10).end();
    }
    write("server", encode_trace_file(script.finish()));
    open({{}, {"server"}}, "timeline");
    timeline()->show_step(40);
    QCOMPARE(timeline()->verticalScrollBar()->maximum(), 0);
    QTest::mouseClick(timeline()->viewport(), Qt::LeftButton, {}, at(805, kOnOps));
    QVERIFY(part<QLabel>("timeline", "details")->text().startsWith("conv40, 10.0 ms"));
    press(Qt::Key_Home);
    QVERIFY(timeline()->verticalScrollBar()->maximum() > 0);
  }

  void a_drag_snaps_to_steps() {
    open_uneven_steps();
    press(Qt::Key_Home);
    // A pixel is a quarter of a millisecond, so these ends are a few inside the steps.
    drag(at(241, kOnOps), at(272, kOnOps));
    QCOMPARE(status(), "uneven: 240 ms to 273 ms");
    drag(at(220, kOnSteps), at(256, kOnSteps));
    QCOMPARE(status(), "uneven: 200 ms to 261 ms");
    drag(at(241, kOnOps), at(272, kOnOps), Qt::ControlModifier);
    QVERIFY(status().endsWith("to 272 ms"));
  }

  void the_timelines_search_counts_and_visits_its_matches() {
    open_uneven_steps();
    press(Qt::Key_F, Qt::ControlModifier);
    type("RELU");
    QCOMPARE(part<QLabel>("timeline", "matches")->text(), "6 events, 6.00 ms in all");
    press(Qt::Key_Return);
    const auto* details = part<QLabel>("timeline", "details");
    QCOMPARE(details->text(), "relu, 1.00 ms, step 1");
    press(Qt::Key_N);
    QCOMPARE(details->text(), "relu, 1.00 ms, step 2");
    for (int i = 0; i < 3; ++i) press(Qt::Key_N, Qt::ShiftModifier);
    QCOMPARE(details->text(), "relu, 1.00 ms, step 5");
  }

  void a_table_is_reached_sorted_and_searched_by_keys_alone() {
    open({{}, {"before"}}, "summary");
    press(Qt::Key_2, Qt::ControlModifier);
    QVERIFY(part<QTreeView>("ops")->hasFocus());
    press(Qt::Key_1);
    QCOMPARE(column("ops", 0), QStringList({kMarkup, "conv", "relu"}));
    press(Qt::Key_3);
    QCOMPARE(column("ops", 0), QStringList({"conv", kMarkup, "relu"}));
    press(Qt::Key_3);
    QCOMPARE(column("ops", 0).front(), "relu");
    for (const Qt::Key leaving : {Qt::Key_Return, Qt::Key_Down, Qt::Key_Escape}) {
      press(Qt::Key_F, Qt::ControlModifier);
      type("relu");
      press(leaving);
      QVERIFY(part<QTreeView>("ops")->hasFocus());
      QCOMPARE(column("ops", 0).size(), leaving == Qt::Key_Escape ? 3 : 1);
    }
  }

  void every_page_takes_the_focus_and_shows_it_in_the_dark() {
    open({{"after"}, {"before"}}, "summary");
    window_->use_theme(true);
    for (const int page : {1, 2, 3, 4, 5, 6, 8, 9}) {
      press(static_cast<Qt::Key>(Qt::Key_0 + page), Qt::ControlModifier);
      const QWidget* focused = QApplication::focusWidget();
      QVERIFY(qobject_cast<const Page*>(focused) == nullptr);
      QVERIFY(window_->page(MainWindow::page_names()[page - 1])->isAncestorOf(focused));
      const QPoint above = focused->mapTo(window_.get(), QPoint(40, -1));
      QVERIFY2(window_->grab().toImage().pixelColor(above).lightness() > 160,
               qPrintable(QString::number(page)));
    }
    window_->use_theme(false);
  }

  void a_costly_op_leads_to_its_row_conversions_layer_and_fix() {
    open({{}, {"before"}}, "summary");
    press(Qt::Key_Return);
    QVERIFY(window_->page("ops")->isVisible());
    QCOMPARE(part<QTreeView>("ops")->currentIndex().data(), "conv");
    press(Qt::Key_Return);
    press(Qt::Key_Return);
    QVERIFY(window_->page("layouts")->isVisible());
    QVERIFY(part<QToolButton>("layouts", "requirement")->text().startsWith("conv"));
    click_link("layouts", "Layer features.0");
    QCOMPARE(part<QTreeView>("ops")->currentIndex().data(), "features.0");
    click_link("ops", "Fix: weights-reordered");
    QVERIFY(part<QToolButton>("summary", "copy")->hasFocus());
  }

  void a_finding_leads_to_its_events() {
    open({{}, {"before"}}, "summary");
    click_button("summary", "Show events");
    QCOMPARE(part<QLabel>("timeline", "matches")->text(), "4 events, 8.00 ms in all");
    QVERIFY(
        part<QLabel>("timeline", "details")->text().startsWith("reorder, 2.00 ms, in features.0"));
  }

  void a_cell_of_the_heat_map_leads_to_its_conversions() {
    test::Script script;
    script.exec(test::reorder("abcd", "aBcd8b", "1x8x8x8"), 3).exec(test::convolution(8, 8), 4);
    script.exec(test::reorder("aBcd8b", "abcd", "1x8x8x8"), 1);
    write("both", encode_trace_file(script.finish()));
    open({{}, {"both"}}, "layouts");
    part<QTabWidget>("layouts")->setCurrentIndex(1);
    settle();
    auto* map = part<HeatMap>("layouts");
    QTest::mouseClick(map, Qt::LeftButton, {}, {130, 45});
    QCOMPARE(column("layouts", 3), QStringList{"nchw"});
    for (const Qt::Key key : {Qt::Key_Right, Qt::Key_Down, Qt::Key_Return})
      QTest::keyClick(map, key);
    QCOMPARE(column("layouts", 3), QStringList{"nChw8c"});
    QCOMPARE(part<QLabel>("layouts", "matches")->text(), "1 match: total 1.00 ms (25.0%)");
    QTest::mouseClick(part<QToolButton>("layouts", "requirement"), Qt::LeftButton);
    QCOMPARE(column("layouts", 3).size(), 2);
  }

  void the_flame_graph_is_to_scale_and_shows_a_change() {
    open({{}, {"before"}}, "flame");
    auto* flame = part<FlameView>("flame");
    const auto* details = part<QLabel>("flame", "details");
    for (int depth = 0; depth < 3; ++depth) press(Qt::Key_Down);
    QCOMPARE(details->text(), "conv: 6.00 ms a step (60.0% of all)");
    QCOMPARE(qRound(100 * flame->box_of(3).width() / flame->width()), 60);
    QTest::mouseDClick(flame, Qt::LeftButton, {}, flame->box_of(3).center().toPoint());
    QCOMPARE(qRound(flame->box_of(3).width()), flame->width());
    press(Qt::Key_Return);
    QVERIFY(window_->page("ops")->isVisible());
    open({{"before"}, {"after"}}, "flame");
    for (const Qt::Key key : {Qt::Key_Down, Qt::Key_Down, Qt::Key_Down, Qt::Key_Down, Qt::Key_Left})
      press(key);
    QCOMPARE(details->text(), "reorder: 2.00 ms to 0 ms a step");
    QTest::keyClick(part<QComboBox>("flame"), Qt::Key_Down);
    settle();
    QVERIFY(part<ChartCard>("flame")->title().endsWith("Not drawn: 2.00 ms that is gone"));
  }

  void a_rank_can_be_filtered_by() {
    std::vector<Trace> ranks;
    for (const int rank : {0, 1}) {
      test::Script script;
      for (int step = 0; step < 5; ++step)
        script.begin(EventKind::Step, "step").op("conv", 2 + 4 * rank).end();
      ranks.emplace_back(script.finish()).processes[0].rank = rank;
    }
    write("ranks", encode_trace_file(merge(std::move(ranks))));
    open({{}, {"ranks"}}, "ops");
    QCOMPARE(column("ops", 2), QStringList{"40.00"});
    press(Qt::Key_L, Qt::ControlModifier);
    press(Qt::Key_Down);
    QCOMPARE(status(), "ranks: only rank 1");
    QCOMPARE(column("ops", 2), QStringList{"30.00"});
    QCOMPARE(part<QLabel>("flame", "details")->text(), "all: 6.00 ms a step (100% of all)");
    press(Qt::Key_Tab);
    press(Qt::Key_Down);
    QCOMPARE(column("ops", 2), QStringList{"10.00"});
  }
};

int test_navigation(const QStringList& arguments) {
  NavigationTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace opscope::gui

#include "navigation_test.moc"
