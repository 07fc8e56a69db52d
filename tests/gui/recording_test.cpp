// Recording and tuning from the window.

#include <QPlainTextEdit>
#include <QProgressBar>
#include <QSpinBox>
#include <QTabWidget>

#include "profiler/tuning/result/tuning_file.hpp"
#include "tests/gui/window_fixture.hpp"

namespace opscope::gui {

class RecordingTest : public WindowFixture {
  Q_OBJECT

  RecordDialog* dialog() { return window_->findChild<RecordDialog*>(); }
  static QString runner() {
    return "'" + QCoreApplication::applicationDirPath() +
           "/opscope' run mnist --steps 5 -o /dev/null";
  }
  static qsizetype traces_in_folder() { return QDir().entryList({"*.opscope"}).size(); }
  void wait_for_the_run() {
    QTRY_VERIFY_WITH_TIMEOUT(dialog()->findChild<QProcess*>()->state() == QProcess::NotRunning,
                             120000);
    settle();
  }
  void record(const QString& command) {
    trigger("&Record…");
    dialog()->activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(dialog()));
    press(Qt::Key_A, Qt::ControlModifier);
    type(command);
    press(Qt::Key_Return);
    wait_for_the_run();
  }
  void click(QWidget* parent, const QString& name) {
    auto* button = parent->findChild<QPushButton*>(name);
    QVERIFY(button->isVisible());
    QTest::mouseClick(button, Qt::LeftButton);
  }
  QString output() { return dialog()->findChild<QPlainTextEdit*>()->toPlainText(); }

 private slots:
  void a_command_that_records_nothing_leaves_the_open_trace_and_no_file() {
    open({{}, {"before"}}, "ops");
    for (const auto& [command, status] :
         {std::pair("no-such-program", 127), {"true", 0}, {"kill -9 $$", 137}}) {
      record(command);
      QVERIFY2(notice().contains(QString("status %1, and nothing was recorded").arg(status)),
               qPrintable(notice()));
      QVERIFY(dialog()->isVisible());
      QCOMPARE(output().contains("not found"), status == 127);
      QVERIFY(status != 127 || output().count('\n') <= 3);
      QCOMPARE(window_->windowTitle(), "before — opscope");
      QCOMPARE(traces_in_folder(), 0);
    }
  }

  void a_program_that_fails_late_gets_a_banner_and_its_trace_is_offered() {
    open({{}, {"before"}}, "ops");
    record(runner() + "; echo ValueError: broken >&2; exit 3");
    QVERIFY(notice().contains("status 3") && notice().contains("still show before"));
    click(dialog(), "close");
    click(window_.get(), "show_output");
    QVERIFY(dialog()->isVisible() && output().contains("ValueError: broken"));
    click(dialog(), "open_partial");
    settle();
    QVERIFY(column("summary", 0).contains("MaxPool"));
    QVERIFY(notice().contains("exited with status 3"));
  }

  void the_command_is_remembered_and_run_again_to_compare() {
    record(runner());
    QVERIFY(column("summary", 0).contains("MaxPool") && !dialog()->isVisible());
    const QString first = window_->windowTitle().section(" — ", 0, 0);
    click(window_.get(), "run_again");
    wait_for_the_run();
    QVERIFY(window_->page("compare")->isVisible());
    QVERIFY(window_->windowTitle().startsWith(first + " → recording-"));
    QCOMPARE(MainWindow(settings_.get()).findChild<QLineEdit*>("command")->text(), runner());
  }

  void run_again_offers_the_open_traces_command_and_does_not_start_a_strangers() {
    record(runner());
    Trace other = test::Script().op("a", 1).finish();
    other.facts.command.set("python other.py");
    write("other", encode_trace_file(other));
    open({{}, {"other"}}, "summary");
    click(window_.get(), "run_again");
    QCOMPARE(dialog()->findChild<QLineEdit*>("command")->text(), "python other.py");
    QCOMPARE(dialog()->findChild<QProcess*>()->state(), QProcess::NotRunning);
  }

  void a_recording_started_from_a_comparison_opens_on_its_summary() {
    open({{"before"}, {"after"}}, "compare");
    record(runner());
    QVERIFY(window_->page("summary")->isVisible());
  }

  void a_secret_is_not_remembered_and_its_command_is_not_run_unasked() {
    record("HF_TOKEN=hunter2 " + runner());
    QCOMPARE(settings_->value("record/command").toString(), "HF_TOKEN=*** " + runner());
    RecordDialog later(nullptr, settings_.get());
    later.start(RecordDialog::Purpose::Compare);
    QCOMPARE(later.findChild<QProcess*>()->state(), QProcess::NotRunning);
    QVERIFY(later.findChild<QLabel*>("status")->text().contains("had a secret"));
    QCOMPARE(later.findChild<QLineEdit*>("command")->selectedText(), "***");
  }

  void a_stopped_program_keeps_what_it_recorded() {
    trigger("&Record…");
    dialog()->findChild<QLineEdit*>("command")->setText(runner() + "; echo waiting; sleep 100");
    click(dialog(), "start");
    QTRY_VERIFY_WITH_TIMEOUT(output().contains("waiting"), 60000);
    click(dialog(), "close");
    wait_for_the_run();
    QVERIFY(column("summary", 0).contains("MaxPool"));
  }

  void tuning_shows_its_progress_and_opens_its_result() {
    trigger("&Tune…");
    dialog()->findChild<QTabWidget*>()->setCurrentIndex(1);
    dialog()->findChild<QComboBox*>()->setCurrentText("mnist");
    dialog()->findChild<QSpinBox*>()->setValue(15);
    click(dialog(), "tune");
    QTRY_VERIFY_WITH_TIMEOUT(output().contains("trying"), 60000);
    const auto* status = dialog()->findChild<QLabel*>("status");
    QTRY_VERIFY(status->text().contains(QRegularExpression("^Tuning mnist: .* of up to 15 s\n.+")));
    wait_for_the_run();
    // Whether a gain stands out depends on the machine's noise.
    const bool has_kept = column("results", 2).contains("kept");
    QVERIFY(!column("results", 2).isEmpty());
    QVERIFY(window_->page(has_kept ? "compare" : "results")->isVisible());
  }

  void a_tunings_folder_opens_as_a_comparison() {
    QVERIFY(QDir().mkpath("t-runs"));
    write("t-runs/before-001.opscope", five_steps(true));
    write("t-runs/after-001.opscope", five_steps(false));
    write(
        "t-runs/tuning-result.json",
        encode_tuning(tuning::Tuning{.remedies = {{{"pack-linear-weights"}, tuning::Status::Kept}},
                                     .remedy_file = "t.json",
                                     .gain = {10, 8}}));
    drop({"t-runs"});
    QVERIFY(window_->page("compare")->isVisible());
    QVERIFY(part<QLabel>("compare", "headline")->text().contains("1.25x"));
    window_->show_page("results");
    click_button("results", "Copy fix");
    QVERIFY(QApplication::clipboard()->text().contains("\nopscope.apply(\"t.json\")"));
  }
};

int test_recording(const QStringList& arguments) {
  RecordingTest test;
  return QTest::qExec(&test, arguments);
}

}  // namespace opscope::gui

#include "recording_test.moc"
