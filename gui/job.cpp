#include "gui/job.hpp"

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>

#include "gui/text.hpp"

namespace opscope::gui {

void JobState::check() const {
  if (cancelled) throw std::runtime_error("cancelled");
}

void Job::cancel() {
  if (const auto state = std::exchange(state_, nullptr)) state->cancelled = true;
}

void Job::start(Work work) {
  cancel();
  state_ = std::make_shared<JobState>();
  QThreadPool::globalInstance()->start([self = QPointer(this), state = state_,
                                        work = std::move(work)] {
    std::function<void()> finish;
    const auto fail = [&](const QString& message) { finish = [=] { emit self->failed(message); }; };
    try {
      finish = work(*state);
    } catch (const std::bad_alloc&) {
      fail("The input is too large for this machine's memory.");
    } catch (const std::exception& error) {
      fail(to_qt(error.what()));
    }
    QMetaObject::invokeMethod(QCoreApplication::instance(), [=] {
      if (state->cancelled) return;
      self->state_ = nullptr;
      finish();
    });
  });
}

}  // namespace opscope::gui
