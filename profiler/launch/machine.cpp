#include "profiler/launch/machine.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/utsname.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <ctime>
#include <fstream>

#include "traces/file/spool_layout.hpp"
#include "traces/support/control_groups.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

std::string cpu_model() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name") || line.starts_with("CPU part")) {
      return std::string(trim(std::string_view(line).substr(line.find(':') + 1)));
    }
  }
  return {};
}

/// Empty where oneDNN has only one set to choose from.
std::string best_instruction_set() {
#ifdef __x86_64__
  constexpr unsigned kAvx512Fp16 = 1U << 23U;
  if (unsigned a = 0, b = 0, c = 0, d = 0;
      __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (d & kAvx512Fp16) != 0)
    return "AVX-512 with bfloat16 and float16";
  if (__builtin_cpu_supports("avx512bf16")) return "AVX-512 with bfloat16";
  if (__builtin_cpu_supports("avx512bw")) return "AVX-512";
  if (__builtin_cpu_supports("avx2")) return "AVX2";
#endif
  return {};
}

}  // namespace

void describe_machine(Facts& facts) {
  facts.date.set(local_time("%Y-%m-%dT%H:%M:%S%z"));
  if (const std::string model = cpu_model(); !model.empty()) facts.cpu.set(model);
  facts.cpu_isa.set(best_instruction_set());
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    facts.cpus.set(std::to_string(CPU_COUNT(&allowed)));
  facts.cpus_offered = facts.cpus;
  if (const auto quota = find_cpu_quota(own_control_groups()))
    facts.cpu_quota.set(fmt::format("{:g}", quota->cpus));
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  facts.clock_resolution_ns.set(std::to_string(resolution.tv_nsec));
  for (const char* name : spool::kNotedVariables) {
    // Not getenv: an outer recording would take us for a oneDNN that asks for its setting.
    if (const char* value = secure_getenv(name)) facts.variables[name].set(value);
  }
}

void name_host(Trace& trace) {
  utsname system{};
  if (uname(&system) != 0) return;
  for (Process& process : trace.processes) process.host = system.nodename;
}

std::string local_time(const char* strftime_format) {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 64> text{};
  strftime(text.data(), text.size(), strftime_format, localtime_r(&now, &parts));
  return text.data();
}

}  // namespace opscope::launch
