// Real oneDNN programs that stress the recorder, chosen by the first argument.
// Every primitive is a reorder, whose API is the same in all versions.

#include <opscope/opscope.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <thread>

namespace {

using dnnl::memory;

struct Reorder {
  explicit Reorder(memory::dim channels = 8)
      : from({{1, channels, 2, 2}, memory::data_type::f32, memory::format_tag::abcd}, engine),
        to({{1, channels, 2, 2}, memory::data_type::f32, memory::format_tag::acdb}, engine),
        primitive(from, to) {}

  void run(int times = 1) {
    for (int i = 0; i < times; ++i) primitive.execute(stream, from, to);
  }

  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  memory from, to;
  dnnl::reorder primitive;
};

void run_threads(int count) {
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int channels = 8; channels < 12; ++channels) {
    threads.emplace_back([=] {
      for (int i = 0; i < count; ++i) Reorder(channels).run(2);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void run_short_threads(int count) {
  Reorder reorder;
  for (int i = 0; i < count; ++i) std::thread([&] { reorder.run(); }).join();
  std::fflush(stdout);
  if (std::system("du -sk \"$OPSCOPE_SPOOL\" | cut -f1") != 0) std::abort();
}

void run_as_daemon(int count) {
  Reorder().run(count);
  if (daemon(1, 1) == 0) Reorder().run(count);
}

void run_as_nobody(int count) {
  Reorder reorder;
  reorder.run(count);
  if (setuid(65534) == 0) reorder.run(count);
}

/// The child runs a primitive that its parent created, whose handle the parent then reuses.
void run_fork(int count) {
  pid_t child = 0;
  {
    Reorder inherited(16);
    inherited.run();
    std::printf("buffered before the fork\n");
    inherited.run();
    child = fork();
    if (child == 0) {
      usleep(100'000);
      inherited.run(count);
      std::exit(0);
    }
  }
  Reorder(24).run();
  waitpid(child, nullptr, 0);
}

void run_killed_child(int count) {
  if (fork() == 0) {
    Reorder().run(count);
    raise(SIGKILL);
  }
  wait(nullptr);
}

volatile sig_atomic_t signals_seen = 0;

void run_until_signalled(int count) {
  Reorder().run(count);
  std::puts("ready");
  std::fflush(stdout);
  // One long sleep would miss a signal that came just before it.
  for (int naps = 0; naps < 3000 && signals_seen == 0; ++naps) usleep(10'000);
}

void count_signals(int /*count*/) {
  std::signal(SIGINT, [](int) { signals_seen = signals_seen + 1; });
  run_until_signalled(1);
  usleep(300'000);
  std::printf("%d\n", static_cast<int>(signals_seen));
}

void run_paused(int count) {
  opscope_pause();
  Reorder made_in_pause(12);
  made_in_pause.run(100);
  opscope_resume();
  made_in_pause.run(count);
}

void print_buffers(int /*count*/) {
  Reorder reorder;
  reorder.run();
  std::printf("src=%p dst=%p\n", reorder.from.get_data_handle(), reorder.to.get_data_handle());
}

void run_gemm(int count) {
  std::vector<float> a(6, 1), b(12, 2), c(8, 0);
  for (int i = 0; i < count; ++i)
    dnnl::sgemm('N', 'N', 2, 4, 3, 1, a.data(), 3, b.data(), 4, 0, c.data(), 4);
  std::printf("%g\n", c[7]);
}

void set_own_verbosity(int count) {
  Reorder reorder;
  reorder.run(count);
  dnnl::set_verbose(1);
  reorder.run(2);
  dnnl::set_verbose(0);
  reorder.run(count);
}

void act_like_onednn(int count) {
  Reorder().run(count);
  const char* setting = std::getenv("ONEDNN_VERBOSE");
  std::printf("onednn_verbose,exec,cpu,sum,mine,undef,,,,%d,1\n", count);
  std::printf("%s\n", setting != nullptr ? setting : "unset");
}

void run_hostile_names(int /*count*/) {
  for (const char* name :
       {"=1+1", "+x", "-x", "@x", "a,\"b\"\nc", "\x1b[31mred", "<b>|*", "\xff"}) {
    const opscope::OpScope op(name, name);
    Reorder().run();
  }
}

void print_memory_growth(int count) {
  const auto resident_kb = [] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * (getpagesize() / 1024);
  };
  Reorder reorder;
  reorder.run(count / 10);
  const long before = resident_kb();
  reorder.run(count - count / 10);
  std::printf("%ld\n", resident_kb() - before);
}

/// For each number on standard input, serves so many requests. Each has a thread, and creates a
/// primitive whose handle an earlier one has had.
void serve(int status) {
  Reorder made_at_start(40);
  for (int requests = 0; std::scanf("%d", &requests) == 1;) {
    for (int i = 0; i < requests; ++i) {
      std::thread([&] {
        const opscope::OpScope op("request", "");
        opscope_note("model", "served");
        made_at_start.run();
        Reorder(8 + i % 3).run();
      }).join();
    }
    std::puts("served");
    std::fflush(stdout);
  }
  std::exit(status);
}

/// Prints what the kernel says of this process after it has touched and freed so many pages.
void touch_pages(int count) {
  Reorder().run();
  usleep(200'000);
  const auto page = static_cast<size_t>(getpagesize());
  const size_t size = page * static_cast<size_t>(count);
  auto* memory = static_cast<char*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += page) memory[at] = 1;
  munmap(memory, size);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%ld %ld\n", usage.ru_minflt + usage.ru_majflt, usage.ru_maxrss);
}

}  // namespace

extern "C" int run_scenario(const char* name, int count) {
  const std::map<std::string, std::function<void(int)>> scenarios{
      {"plain", [](int times) { Reorder().run(times); }},
      {"threads", run_threads},
      {"short-threads", run_short_threads},
      {"daemon", run_as_daemon},
      {"nobody", run_as_nobody},
      {"quick-exit", [](int times) { Reorder().run(times), std::quick_exit(0); }},
      {"fork", run_fork},
      {"killed-child", run_killed_child},
      {"crash", [](int times) { Reorder().run(times), raise(SIGSEGV); }},
      {"sigkill", [](int times) { Reorder().run(times), raise(SIGKILL); }},
      {"wait", run_until_signalled},
      {"count-signals", count_signals},
      {"pause", run_paused},
      {"serve", serve},
      {"touch", touch_pages},
      {"buffers", print_buffers},
      {"gemm", run_gemm},
      {"set-verbose", set_own_verbosity},
      {"lookalike", act_like_onednn},
      {"names", run_hostile_names},
      {"memory", print_memory_growth}};
  scenarios.at(name)(count);
  return 0;
}
