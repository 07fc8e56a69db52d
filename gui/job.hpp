#pragma once

#include <QObject>
#include <atomic>
#include <functional>
#include <memory>

namespace opscope::gui {

/// Shared between the window and a worker.
struct JobState {
  std::atomic<bool> cancelled{false};
  std::atomic<int> percent{-1};  ///< -1 while it cannot be told

  /// Ends the work, by an exception, if it is no longer wanted.
  void check() const;
};

/// Runs work off the UI thread. Starting again cancels what was running, so only the latest result
/// reaches the screen.
class Job : public QObject {
  Q_OBJECT

 public:
  /// Returns what to do with its result, back on the UI thread.
  using Work = std::function<std::function<void()>(JobState&)>;

  using QObject::QObject;
  ~Job() override { cancel(); }

  void start(Work work);
  void cancel();
  bool is_running() const { return state_ != nullptr; }
  int percent() const { return state_ ? state_->percent.load() : -1; }

 signals:
  void failed(const QString& message);

 private:
  std::shared_ptr<JobState> state_;
};

}  // namespace opscope::gui
