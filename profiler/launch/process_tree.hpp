#pragma once

#include <set>
#include <string>
#include <vector>

namespace opscope::launch {

/// Of the copy of us that watches over a program.
constexpr const char* kGuardianName = "guardian";

/// Those that still run, parents first. A process of `spared` is left out with all below it.
std::vector<int> descendants_of(int ancestor, const std::set<int>& spared = {});

/// "123 (python)"
std::string describe_process(int pid);

/// While it lives, orphans below us become our children, whatever session or environment they
/// choose. When it dies, it ends every process that has been started below us since.
class ProcessScope {
 public:
  ProcessScope();
  ~ProcessScope();
  ProcessScope(const ProcessScope&) = delete;
  ProcessScope& operator=(const ProcessScope&) = delete;

  std::vector<int> processes() const;

 private:
  /// Such as the reader of `>(tee log)`, which a shell starts before it becomes opscope.
  std::set<int> earlier_;
};

}  // namespace opscope::launch
