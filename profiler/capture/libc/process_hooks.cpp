// The functions of libc that start and end processes. Each needs a hook of its own, because libc
// calls its own functions directly.

#include <alloca.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "profiler/capture/libc/child_environment.hpp"
#include "profiler/capture/modules.hpp"
#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using Lookup = ChildEnvironment::Lookup;
using Words = char* const*;
using Exec = int(const char* program, Words arguments, Words environment);
using Spawn = int(pid_t*, const char* program, const void* actions, const void* attributes,
                  Words arguments, Words environment);

Next<Exec> next_execve("execve"), next_execvpe("execvpe");
Next<int(int, Words, Words)> next_fexecve("fexecve");
Next<void(int)> next_exit("_exit");

/// Now, because these must stay safe in a signal handler and after vfork.
__attribute__((constructor)) void resolve_early() {
  next_execve.get(), next_execvpe.get(), next_fexecve.get(), next_exit.get();
  at_quick_exit(mark_clean_exit);
}

__attribute__((destructor)) void on_exit() { mark_clean_exit(); }

template <typename Start>
auto with_recorder(const ChildEnvironment& child, Words given, Start start) {
  return start(child.size() == 0 ? given : child.build(alloca(child.size())));
}

int exec(const char* program, Lookup lookup, Words arguments, Words environment) {
  const ChildEnvironment child(program, lookup, environment);
  if (!child.is_followed()) mark_clean_exit();  // otherwise the next image does
  return with_recorder(child, environment, [&](Words chosen) {
    return (lookup == Lookup::OnPath ? next_execvpe : next_execve)
        .get()(program, arguments, chosen);
  });
}

enum class Trailer : uint8_t { None, Environment };

int exec_list(const char* program, Lookup lookup, const char* first, va_list others,
              Trailer trailer) {
  va_list counted;
  va_copy(counted, others);
  size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto* arguments = static_cast<char**>(alloca(count * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; ++i) arguments[i] = va_arg(others, char*);
  return exec(program, lookup, arguments,
              trailer == Trailer::Environment ? va_arg(others, Words) : environ);
}

/// system() and popen() take no environment, so a command that needs another is handed to a second
/// shell, which the first starts with it.
template <typename Run>
auto run_in_shell(const char* command, Run run) {
  if (command == nullptr) return run(command);
  const ChildEnvironment child("/bin/sh", Lookup::Exact, environ);
  if (child.size() == 0) return run(command);
  constexpr size_t kLongestQuoted = 4;
  char* const wrapped =
      static_cast<char*>(alloca(kLongestQuoted * (child.size() + std::strlen(command))));
  char* end = wrapped;
  const auto write = [&](std::string_view text) { end = std::ranges::copy(text, end).out; };
  const auto quote = [&](std::string_view text) {
    write(" '");
    for (const char& c : text) write(c == '\'' ? "'\\''" : std::string_view(&c, 1));
    write("'");
  };
  char* const room = static_cast<char*>(alloca(child.size()));
  write("export");
  for (Words entry = child.build(room); *entry != nullptr; ++entry) {
    if (*entry >= room && *entry < room + child.size()) quote(*entry);
  }
  write("; exec /bin/sh -c"), quote(command), write(" sh");
  *end = '\0';
  return run(wrapped);
}

}  // namespace

OPSCOPE_LIBC_HOOK(int hook_execve(const char* path, Words arguments, Words environment), "execve") {
  return exec(path, Lookup::Exact, arguments, environment);
}

OPSCOPE_LIBC_HOOK(int hook_execv(const char* path, Words arguments), "execv") {
  return exec(path, Lookup::Exact, arguments, environ);
}

OPSCOPE_LIBC_HOOK(int hook_execvpe(const char* file, Words arguments, Words environment),
                  "execvpe") {
  return exec(file, Lookup::OnPath, arguments, environment);
}

OPSCOPE_LIBC_HOOK(int hook_execvp(const char* file, Words arguments), "execvp") {
  return exec(file, Lookup::OnPath, arguments, environ);
}

#define OPSCOPE_EXEC_LIST_HOOK(name, lookup, trailer)                                      \
  OPSCOPE_LIBC_HOOK(int hook_##name(const char* program, const char* first, ...), #name) { \
    va_list others;                                                                        \
    va_start(others, first);                                                               \
    const int result = exec_list(program, lookup, first, others, trailer);                 \
    va_end(others);                                                                        \
    return result;                                                                         \
  }
OPSCOPE_EXEC_LIST_HOOK(execl, Lookup::Exact, Trailer::None)
OPSCOPE_EXEC_LIST_HOOK(execle, Lookup::Exact, Trailer::Environment)
OPSCOPE_EXEC_LIST_HOOK(execlp, Lookup::OnPath, Trailer::None)

OPSCOPE_LIBC_HOOK(int hook_fexecve(int file, Words arguments, Words environment), "fexecve") {
  std::array<char, 32> path;
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", file);
  return with_recorder({path.data(), Lookup::Exact, environment}, environment,
                       [&](Words chosen) { return next_fexecve.get()(file, arguments, chosen); });
}

#define OPSCOPE_SPAWN_HOOK(name, lookup)                                                         \
  OPSCOPE_LIBC_HOOK(int hook_##name(pid_t* pid, const char* program, const void* actions,        \
                                    const void* attributes, Words arguments, Words environment), \
                    #name) {                                                                     \
    static Next<Spawn> next(#name);                                                              \
    return with_recorder({program, lookup, environment}, environment, [&](Words chosen) {        \
      return next.get()(pid, program, actions, attributes, arguments, chosen);                   \
    });                                                                                          \
  }
OPSCOPE_SPAWN_HOOK(posix_spawn, Lookup::Exact)
OPSCOPE_SPAWN_HOOK(posix_spawnp, Lookup::OnPath)

OPSCOPE_LIBC_HOOK(int hook_system(const char* command), "system") {
  static Next<int(const char*)> next("system");
  return run_in_shell(command, next.get());
}

OPSCOPE_LIBC_HOOK(FILE* hook_popen(const char* command, const char* mode), "popen") {
  static Next<FILE*(const char*, const char*)> next("popen");
  return run_in_shell(command, [&](const char* chosen) { return next.get()(chosen, mode); });
}

/// The caller's process ends inside, by its own will.
OPSCOPE_LIBC_HOOK(int hook_daemon(int keeps_folder, int keeps_streams), "daemon") {
  static Next<int(int, int)> next("daemon");
  mark_clean_exit();
  return next.get()(keeps_folder, keeps_streams);
}

OPSCOPE_LIBC_HOOK(void hook_exit(int status), "_exit") {
  mark_clean_exit();
  next_exit.get()(status);
}

OPSCOPE_LIBC_HOOK(void hook_c99_exit(int status), "_Exit") { hook_exit(status); }

}  // namespace opscope::capture
