// Many threads record while the main one forks and sends signals. Prints the ops that each
// finished.

#include <opscope/opscope.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <oneapi/dnnl/dnnl.hpp>
#include <thread>
#include <vector>

namespace {

constexpr int kThreads = 24, kForks = 12, kOpsInChild = 50;
std::atomic<int> signals_seen{0};

void work(int channels, int ops) {
  using dnnl::memory;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  memory from({{1, channels, 2, 2}, memory::data_type::f32, memory::format_tag::abcd}, engine);
  memory to({{1, channels, 2, 2}, memory::data_type::f32, memory::format_tag::acdb}, engine);
  for (int i = 0; i < ops; ++i) {
    const opscope::OpScope op("threaded");
    dnnl::reorder(from, to).execute(stream, from, to);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const int ops = std::atoi(argv[1]);
  struct sigaction action{};
  action.sa_handler = [](int) { ++signals_seen; };  // without SA_RESTART, so that calls are cut
  sigaction(SIGUSR1, &action, nullptr);
  work(8, 1);
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(work, 8 + i % 4, ops);
  for (int i = 0; i < kForks; ++i) {
    for (std::thread& thread : threads) pthread_kill(thread.native_handle(), SIGUSR1);
    const pid_t child = fork();
    for (int op = 0; child == 0 && op < kOpsInChild; ++op) const opscope::OpScope scope("forked");
    if (child == 0) _exit(0);
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  for (std::thread& thread : threads) thread.join();
  std::printf("%d %d %d\n", 1 + kThreads * ops, kForks * kOpsInChild, signals_seen.load());
}
