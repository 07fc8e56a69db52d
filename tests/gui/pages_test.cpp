// What the pages show.

#include "tests/gui/window_fixture.hpp"

namespace opscope::gui {

class PagesTest : public WindowFixture {
  Q_OBJECT

 private slots:
  void summary_opens_on_the_answer_and_leads_to_its_rows() {
    open({{}, {"before"}}, "summary");
    QCOMPARE(part<QLabel>("summary", "headline")->text(),
             "10.0 ms a step (mean; the median is 10.0 ms)");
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
    QCOMPARE(column("ops", 0), QStringList({"conv", kMarkup, "relu"}));
    click_total();
    QCOMPARE(column("ops", 0), QStringList({"relu", kMarkup, "conv"}));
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
        QVERIFY(QImage("chart.png").width() > 1900);
        QVERIFY(contents("chart.svg").contains(card->title().toUtf8()));
        QVERIFY(contents("chart.svg").contains(page == "compare" ? "after → before" : "before"));
        QVERIFY(QSvgRenderer(QString("chart.svg")).isValid());
        QVERIFY2(contents("chart.svg").contains("<text"), qPrintable(card->accessibleName()));
        ++charts;
      }
    }
    QCOMPARE(charts, 15);
  }

  void timeline_zooms_pans_and_filters_the_other_pages() {
    open({{}, {"before"}}, "timeline");
    auto* timeline = part<TimelineView>("timeline");
    QTest::keyClick(timeline, Qt::Key_Home);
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
      return QPoint(static_cast<int>(timeline->scale().x_of(to_ns(ms))), 81);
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
    window_->findChild<QCheckBox*>("steady")->click();
    settle();
    QVERIFY(part<QLabel>("results", "facts")->isVisible());
    open({{}, {"after"}}, "results");
    QVERIFY(part<QLabel>("results", "explanation")->isVisible());
  }

  void a_cancelled_selection_is_taken_back() {
    open({{}, {"before"}}, "ops");
    window_->findChild<QCheckBox*>("steady")->click();
    window_->findChild<QPushButton*>("cancel")->click();
    settle();
    QVERIFY(!window_->findChild<QCheckBox*>("steady")->isChecked());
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
    QVERIFY(notice().contains("junk") && notice().endsWith("The pages still show before."));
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
      QVERIFY2(label->textFormat() == Qt::PlainText || label->text().isEmpty() ||
                   label->buddy() != nullptr,
               qPrintable(label->text()));
    const QModelIndex pool = part<QTreeView>("ops")->model()->index(1, 0);
    QCOMPARE(pool.data(Qt::ToolTipRole).toString(), "<span>&lt;b&gt;=pool&lt;/b&gt;</span>");
  }

  void a_dropped_file_opens_and_is_remembered() {
    drop({"after"});
    QCOMPARE(part<QLabel>("summary", "headline")->text(),
             "8.00 ms a step (mean; the median is 8.00 ms)");
    QCOMPARE(settings_->value("recent").toStringList(), QStringList{folder_.filePath("after")});
    window_->resize(1000, 700);
    window_->close();
    QCOMPARE(MainWindow(settings_.get()).size(), QSize(1000, 700));
  }

  void the_headline_is_the_mean_that_the_bar_splits() {
    test::Script script;
    for (const double ms : {10, 10, 10, 10, 16})
      script.begin(EventKind::Step, "step").exec(test::convolution(8, 8), ms).end();
    write("skewed", encode_trace_file(script.finish()));
    open({{}, {"skewed"}}, "summary");
    QCOMPARE(part<QLabel>("summary", "headline")->text(),
             "11.5 ms a step (mean; the median is 10.0 ms)");
  }

  void two_files_are_put_in_order_by_name_or_else_by_age() {
    write("x-after", five_steps(false));
    write("x", five_steps(true));
    drop({"x-after", "x"});
    QCOMPARE(window_->windowTitle(), "x → x-after — opscope");
    QVERIFY(part<QLabel>("compare", "headline")->text().contains("1.25x"));
    write("b", five_steps(true));
    QTest::qWait(30);
    write("a", five_steps(false));
    drop({"a", "b"});
    QCOMPARE(window_->windowTitle(), "b → a — opscope");
  }

  void each_frameworks_fix_for_a_bare_log_is_copied_alone_and_whole() {
    std::string log;
    for (int step = 0; step < 5; ++step)
      log += test::exec(test::reorder("abcd", "ABcd8b8a", "16x8x3x3"), 2) +
             test::exec(test::convolution(8, 16), 4);
    write("bare.log", log);
    open({{}, {"bare.log"}}, "summary");
    QStringList copied;
    for (QToolButton* button : window_->page("summary")->findChildren<QToolButton*>("copy")) {
      QTest::mouseClick(button, Qt::LeftButton);
      copied << QApplication::clipboard()->text();
    }
    QCOMPARE(copied.size(), 3);
    QVERIFY(copied[0].startsWith("# pack") && copied[0].contains("\nopscope.apply(") &&
            !copied[0].contains("tf."));
    QVERIFY(copied[1].contains("tf.function(") && !copied[1].contains("torch"));
  }

  void a_layout_has_one_name_on_every_page() {
    open({{}, {"before"}}, "ops");
    QVERIFY(
        part<QLabel>("ops", "words")->text().contains("in oihw, giving 16x8x3x3 f32 in OIhw8i8o"));
    part<QComboBox>("ops")->setCurrentText("By layout");
    settle();
    QCOMPARE(column("ops", 0), QStringList({"nChw8c, OIhw8i8o -> nChw8c", "oihw -> OIhw8i8o"}));
    QCOMPARE(column("layouts", 3) + column("layouts", 4), QStringList({"oihw", "OIhw8i8o"}));
  }

  void a_search_sums_its_matches_once() {
    open({{}, {"before"}}, "ops");
    QTest::keyClicks(part<QLineEdit>("ops"), "conv|relu");
    QCOMPARE(part<QLabel>("ops", "matches")->text(), "2 matches: total 35.0 ms (70.0%)");
    part<QLineEdit>("ops")->setText("reorder");
    QCOMPARE(part<QLabel>("ops", "matches")->text(), "1 match: total 10.0 ms (20.0%)");
  }
};

int test_pages(const QStringList& arguments) {
  PagesTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace opscope::gui

#include "pages_test.moc"
