#pragma once

#include <QMainWindow>

#include "gui/link.hpp"
#include "gui/record_dialog.hpp"

class QCheckBox;
class QLabel;
class QProgressBar;
class QPushButton;
class QSettings;
class QStackedWidget;
class QTabWidget;

namespace opscope::gui {

class FacetPicker;
class Page;

class MainWindow : public QMainWindow {
  Q_OBJECT

 public:
  static QStringList page_names() {
    return {"summary", "ops",     "layouts", "cache",    "timeline",
            "compare", "results", "flame",   "resources"};
  }

  /// Without `settings` nothing is remembered.
  explicit MainWindow(QSettings* settings = nullptr);

  /// If they cannot be read, what is open stays open.
  void open(const Files& files);
  void show_page(const QString& name);
  Page* page(const QString& name) const;
  void use_theme(bool dark);
  bool is_busy() const;
  /// Why the last attempt to open failed; empty if it did not.
  QString problem() const { return problem_; }

 private:
  void build_notice();
  void build_pages();
  void build_menus();
  void build_status_bar();
  QWidget* welcome();

  void choose_files(bool to_compare);
  void record(RecordDialog::Purpose purpose);
  void run_again();
  void open_run(const QString& path, RecordDialog::Purpose purpose);
  void measure_scenarios();
  void load_result(const std::function<Result(JobState&)>& source, const std::string& path,
                   bool is_measured);
  void load(const std::function<std::shared_ptr<const Document>(JobState&)>& source);
  /// Changes what was last asked for, which may not be on the screen yet.
  void narrow(const std::function<void(Narrowing&)>& change);
  void clear_range();
  void show_view(std::shared_ptr<const View> view);
  void show_document(const Document& document);
  void cancel();
  void follow(const Link& link);
  void go_back();
  void show_rows(const FindingRows& rows);
  void show_notice(const QString& text);
  void show_failure(const QString& message);
  void remember(const Files& files);
  void update_progress();

  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

  QSettings* settings_;
  /// Apart, so that a click on the open trace stops neither a load nor a measurement.
  Job *loading_, *selecting_, *measuring_;
  std::shared_ptr<const View> view_;
  Narrowing narrowing_;
  QString problem_;
  bool shows_measurement_ = false;  ///< or the tuning of the open trace, on the results page
  bool has_chosen_page_ = false;    ///< before the first file was open
  QStackedWidget* stack_;
  QTabWidget* tabs_;
  QLabel *notice_, *showing_, *activity_;
  QCheckBox* steady_;
  QPushButton *clear_range_, *cancel_;
  QProgressBar* progress_;
  FacetPicker* facets_;
  RecordDialog* recorder_;
  QWidget* banner_ = nullptr;
  QPushButton *show_output_ = nullptr, *run_again_ = nullptr;
  QAction *dark_ = nullptr, *back_ = nullptr;
  /// Where each link was followed from.
  std::vector<std::pair<Page*, Narrowing>> history_;
  QList<QAction*> needing_a_file_, needing_a_trace_;
};

}  // namespace opscope::gui
