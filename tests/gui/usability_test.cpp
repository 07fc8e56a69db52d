// The picture of layouts, saved charts, columns, and the way back.

#include <QMenu>
#include <QScrollArea>
#include <QScrollBar>
#include <QSpinBox>

#include "gui/widgets/flame_view.hpp"
#include "gui/widgets/layout_view.hpp"
#include "profiler/tuning/result/tuning_file.hpp"
#include "tests/gui/window_fixture.hpp"

namespace opscope::gui {

class UsabilityTest : public WindowFixture {
  Q_OBJECT

  static QString layer_name(int layer) {
    return QString("encoder.block%1.attention.output.conv%2").arg(layer / 10).arg(layer % 10);
  }
  /// Layer n takes n + 1 ms, and repacks its weights if n is even.
  void write_layers(const QString& name, int layers, bool repacks) {
    test::Script script;
    for (int step = 0; step < 3; ++step) {
      script.begin(EventKind::Step, "step");
      for (int layer = 0; layer < layers; ++layer) {
        script.begin(EventKind::Op, "conv", layer_name(layer).toStdString());
        if (repacks && layer % 2 == 0)
          script.exec(test::reorder("abcd", "ABcd8b8a", "16x8x3x3"), layer + 1);
        script.exec(test::convolution(8, 16), layer + 1).end();
      }
      script.end();
    }
    write(name, encode_trace_file(script.finish()));
  }
  QString layer_details(const QString& page) {
    QStringList texts;
    for (const QLabel* label : part<QScrollArea>(page, "layer")->widget()->findChildren<QLabel*>())
      texts << label->text();
    return texts.join('\n');
  }
  ChartCard* card(const QString& page, const QString& name) {
    const auto cards = window_->page(page)->findChildren<ChartCard*>();
    return *std::ranges::find(cards, name, &ChartCard::accessibleName);
  }

 private slots:
  void each_of_a_thousand_layers_can_be_clicked() {
    write_layers("many", 1000, true);
    open({{}, {"many"}}, "layouts");
    auto* picture = part<LayoutView>("layouts");
    const QRect last = picture->box_of({998, 0});
    QVERIFY(last.width() >= 9 && picture->rect().contains(last));
    QTest::mouseClick(picture, Qt::LeftButton, {}, last.center());
    for (const QString& words : QStringList{layer_name(998), "oihw to OIhw8i8o", "999 ms",
                                            "again for each call", "It can be avoided"})
      QVERIFY2(layer_details("layouts").contains(words), qPrintable(layer_details("layouts")));
    QTest::keyClick(picture, Qt::Key_N, Qt::ShiftModifier);
    QVERIFY(layer_details("layouts").startsWith(layer_name(996)));
  }

  void before_lies_above_after() {
    write_layers("slow", 20, true);
    write_layers("fast", 20, false);
    open({{"slow"}, {"fast"}}, "compare");
    part<QTabWidget>("compare")->setCurrentIndex(1);
    settle();
    auto* picture = part<LayoutView>("compare");
    QCOMPARE(picture->box_of({4, 0}).bottomLeft() + QPoint(0, 1),
             picture->box_of({4, 1}).topLeft());
    QTest::mouseClick(picture, Qt::LeftButton, {}, picture->box_of({4, 0}).center());
    QVERIFY(layer_details("compare").contains("repacked"));
    QTest::keyClick(picture, Qt::Key_Down);
    QVERIFY(layer_details("compare").startsWith(layer_name(4) + ", after") &&
            !layer_details("compare").contains("repacked"));
  }

  void a_saved_chart_has_the_headline_the_values_and_whole_names() {
    write_layers("slow", 20, true);
    write_layers("fast", 20, false);
    open({{"slow"}, {"fast"}}, "compare");
    part<QComboBox>("compare")->setCurrentText("By layer");
    settle();
    ChartCard* chart = card("compare", "From before to after");
    QCOMPARE(chart->suggested_name(), "slow-fast-from-before-to-after.png");
    chart->save("chart.svg");
    // 1 to 20 add up to 210, and the odd ones among them to 100.
    for (const QString& words : QStringList{"Step: 310 ms to 210 ms", layer_name(18), "−19.0 ms"})
      QVERIFY2(contents("chart.svg").contains(words.toUtf8()), qPrintable(words));
    part<QSpinBox>("compare")->setValue(2);
    settle();
    QCOMPARE(column("compare", 0), QStringList({"encoder.block1", "encoder.block0"}));
  }

  void a_tuning_has_a_chart_and_a_reason_for_each_other_remedy() {
    using tuning::Status;
    write("tuning.json",
          encode_tuning(tuning::Tuning{.remedies = {{{"keep-pages"}, Status::Kept, 1.25},
                                                    {{"channels-last"}, Status::NoGain, 0.8},
                                                    {{"bf16"}, Status::ChangesOutput, 2, 0.01}},
                                       .gain = {10, 8}}));
    open({{}, {"tuning.json"}}, "results");
    card("results", "The speed with each kept remedy")->save("chart.svg");
    QVERIFY(contents("chart.svg").contains(">keep-pages<") &&
            contents("chart.svg").contains(">1.25x<"));
    QCOMPARE(part<QLabel>("results", "not_kept")->text(),
             "channels-last: it ran at 0.80x the speed\nbf16: it changed the outputs by 1.0e-02 of "
             "their largest value");
  }

  void names_fit_and_a_search_starts_at_the_top() {
    write_layers("many", 200, true);
    open({{}, {"many"}}, "ops");
    part<QComboBox>("ops")->setCurrentText("By layer");
    settle();
    const auto* tree = part<QTreeView>("ops");
    QVERIFY(tree->columnWidth(0) >
            tree->indentation() + tree->fontMetrics().horizontalAdvance(layer_name(198)));
    tree->verticalScrollBar()->setValue(150);
    QTest::keyClicks(part<QLineEdit>("ops"), "block1 ");
    settle();
    QCOMPARE(tree->verticalScrollBar()->value(), 0);
    QCOMPARE(tree->currentIndex().data().toString(), layer_name(198));
  }

  void widths_and_hidden_columns_are_remembered() {
    open({{}, {"before"}}, "ops");
    part<QTreeView>("ops")->header()->resizeSection(0, 333);
    click_button("ops", "Columns");
    auto* menu = part<QMenu>("ops");
    QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(menu->actions()[0]).center());
    window_ = std::make_unique<MainWindow>(settings_.get());
    window_->show();
    open({{}, {"after"}}, "ops");
    const auto* tree = part<QTreeView>("ops");
    QCOMPARE(tree->columnWidth(0), 333);
    QVERIFY(tree->isColumnHidden(1) && !tree->isColumnHidden(2));
  }

  void a_row_of_the_summary_keeps_its_scope_and_back_returns() {
    open({{}, {"before"}}, "summary");
    const QStringList calls = column("summary", 1);
    press(Qt::Key_Return);
    QVERIFY(window_->page("ops")->isVisible() &&
            window_->findChild<QCheckBox*>("steady")->isChecked());
    QCOMPARE(column("ops", 1), calls);
    QTest::mouseClick(window_->findChild<QToolButton*>("back"), Qt::LeftButton);
    settle();
    QVERIFY(window_->page("summary")->isVisible() &&
            !window_->findChild<QCheckBox*>("steady")->isChecked());
  }

  void the_flame_graph_fills_its_page_and_has_a_search() {
    open({{}, {"before"}}, "flame");
    const auto* flame = part<FlameView>("flame");
    QVERIFY(flame->box_of(0).height() > flame->height() / 6.0);
    press(Qt::Key_F, Qt::ControlModifier);
    type("conv");
    QCOMPARE(part<QLabel>("flame", "matches")->text(), "1 match: 6.00 ms (60.0%)");
  }

  void the_banner_can_be_closed() {
    open({{}, {"absent"}}, "ops");
    QVERIFY(!notice().isEmpty());
    QTest::mouseClick(window_->findChild<QPushButton*>("dismiss"), Qt::LeftButton);
    QCOMPARE(notice(), "");
  }
};

int test_usability(const QStringList& arguments) {
  UsabilityTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace opscope::gui

#include <QTabWidget>
#include "usability_test.moc"
