// busy_threads steps: ops on one thread and on two. busy_threads pinned: the same on one CPU.

#include <opscope/opscope.h>
#include <sched.h>

#include <ctime>
#include <string_view>

namespace {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

void work_for_10_ms() {
  for (const double end = cpu_seconds() + 0.01; cpu_seconds() < end;) {
    for (int i = 0; i < 20000; ++i) {
      __asm__ volatile("");
    }
  }
}

}  // namespace

int main(int /*count*/, char** words) {
  if (std::string_view(words[1]) == "pinned") {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  for (int step = 0; step < 40; ++step) {
    const opscope::StepScope whole;
    {
      const opscope::OpScope op("serial");
      work_for_10_ms();
    }
    const opscope::OpScope op("parallel");
#pragma omp parallel num_threads(2)
    work_for_10_ms();
  }
}
