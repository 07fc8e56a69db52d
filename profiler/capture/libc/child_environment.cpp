#include "profiler/capture/libc/child_environment.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/spool_writer.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using spool::Obstacle;
using Path = std::array<char, PATH_MAX>;

constexpr std::string_view kPreload = "LD_PRELOAD", kPythonPath = "PYTHONPATH";

std::string_view own_interpreter;
ElfW(Half) own_machine = 0;

__attribute__((constructor)) void learn_own_platform() {
  own_interpreter = Module::containing(reinterpret_cast<void*>(getauxval(AT_PHDR))).interpreter();
  const Module recorder = Module::containing(&own_machine);
  own_machine = reinterpret_cast<const ElfW(Ehdr)*>(recorder.begin())->e_machine;
}

std::string_view file_name(std::string_view path) { return rest(path, path.rfind('/') + 1); }

bool sets(std::string_view entry, std::string_view variable) {
  return entry.starts_with(variable) && rest(entry, variable.size()).starts_with('=');
}

/// Its data is null if the variable is not set. The last entry counts, as it does for the loader.
std::string_view value_in(std::span<char* const> environment, std::string_view variable) {
  std::string_view value;
  for (const char* entry : environment) {
    if (sets(entry, variable)) value = entry + variable.size() + 1;
  }
  return value;
}

bool lists(std::string_view list, std::string_view path) {
  while (!list.empty()) {
    if (take_field(list, ": ") == path) return true;
  }
  return path.empty();
}

const char* find_on_path(const char* program, Path& found) {
  const std::string_view name = program;
  const char* variable = real_getenv("PATH");
  std::string_view folders = variable != nullptr ? variable : "/bin:/usr/bin";
  while (name.find('/') == std::string_view::npos && !folders.empty()) {
    const std::string_view folder = take_field(folders, ":");
    if (folder.size() + name.size() + 2 > found.size()) continue;
    char* end = std::ranges::copy(folder, found.data()).out;
    if (!folder.empty()) *end++ = '/';
    *std::ranges::copy(name, end).out = '\0';
    if (access(found.data(), X_OK) == 0) return found.data();
  }
  return program;
}

enum class Loader : uint8_t { Ours, OtherGlibc, Foreign, None };

/// A script, and a file that cannot be read, are taken to lead to our own loader.
Loader loader_of(const char* program) {
  const int file = open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return Loader::Ours;
  const auto read_at = [&](auto& value, uint64_t offset) {
    return pread(file, &value, sizeof value, static_cast<off_t>(offset)) > 0;
  };
  Loader loader = Loader::Ours;
  ElfW(Ehdr) header{};
  if (read_at(header, 0) && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0) {
    const bool is_native =
        header.e_machine == own_machine && header.e_phentsize == sizeof(ElfW(Phdr));
    loader = is_native ? Loader::None : Loader::Foreign;
    for (size_t i = 0; is_native && i < header.e_phnum; ++i) {
      ElfW(Phdr) segment{};
      std::array<char, 256> path{};
      if (!read_at(segment, header.e_phoff + i * sizeof segment) || segment.p_type != PT_INTERP ||
          !read_at(path, segment.p_offset)) {
        continue;
      }
      const std::string_view interpreter(path.data(), strnlen(path.data(), path.size()));
      loader = interpreter == own_interpreter                   ? Loader::Ours
               : file_name(interpreter).starts_with("ld-linux") ? Loader::OtherGlibc
                                                                : Loader::Foreign;
    }
  }
  close(file);
  return loader;
}

bool changes_user(const struct stat& program) {
  return ((program.st_mode & S_ISUID) != 0 && program.st_uid != getuid()) ||
         ((program.st_mode & S_ISGID) != 0 && program.st_gid != getgid()) || geteuid() != getuid();
}

}  // namespace

ChildEnvironment::ChildEnvironment(const char* program, Lookup lookup, char* const* given) {
  const ErrnoKeeper errno_keeper;
  size_t count = 0;
  while (given != nullptr && given[count] != nullptr) ++count;
  given_ = {given, count};
  // A child with another spool belongs to another `record`; one with an empty one wants none.
  const std::string_view spool = value_in(given_, spool::kFolderVariable);
  if (control() == nullptr || (spool.data() != nullptr && spool != spool_folder())) return;
  Path found;
  if (lookup == Lookup::OnPath) program = find_on_path(program, found);
  change_ = choose_change(program);
  if (obstacle_ != Obstacle::None) report_lost_process(obstacle_, file_name(program));
  if (change_ == Change::None) return;
  constexpr size_t kVariables = 3, kNamesAndSeparators = 64;
  size_ = (count + kVariables + 1) * sizeof(char*) + kNamesAndSeparators +
          std::strlen(spool_folder()) + sizeof control()->recorder_path +
          sizeof control()->python_startup + value_in(given_, kPreload).size() +
          value_in(given_, kPythonPath).size();
}

ChildEnvironment::Change ChildEnvironment::choose_change(const char* program) {
  // Smaller static programs, such as ldconfig, cannot hold oneDNN and are not worth a warning.
  constexpr off_t kSmallestWithOnednn = 2 << 20;
  const char* recorder = control()->recorder_path.data();
  const bool is_intact = value_in(given_, spool::kFolderVariable).data() != nullptr &&
                         lists(value_in(given_, kPreload), recorder) &&
                         lists(value_in(given_, kPythonPath), control()->python_startup.data());
  struct stat status{};
  const bool can_start = stat(program, &status) == 0 && access(program, X_OK) == 0;
  const auto meet = [&](Obstacle obstacle) { obstacle_ = can_start ? obstacle : Obstacle::None; };
  const Loader loader = loader_of(program);
  // Here the loader would complain of the recorder on the program's standard error, or give up.
  if (access(recorder, R_OK) != 0 || loader == Loader::Foreign) {
    meet(loader == Loader::Foreign ? Obstacle::OtherPlatform : Obstacle::NoAccess);
    return Change::RemoveRecorder;
  }
  // Another glibc may be too old for the recorder, which is not a risk to add unasked.
  if (loader == Loader::OtherGlibc && !is_intact) {
    meet(Obstacle::OtherPlatform);
    return Change::None;
  }
  if (access(spool_folder(), W_OK | X_OK) != 0) {
    meet(Obstacle::NoAccess);
    return Change::None;
  }
  if (changes_user(status)) meet(Obstacle::SetuidProgram);
  if (loader == Loader::None && status.st_size >= kSmallestWithOnednn)
    meet(Obstacle::StaticProgram);
  return is_intact ? Change::None : Change::AddRecorder;
}

char* const* ChildEnvironment::build(void* room) const {
  auto* const entries = static_cast<char**>(room);
  char** next = entries;
  char* text = reinterpret_cast<char*>(entries + given_.size() + 4);
  const auto write = [&](std::string_view part) { text = std::ranges::copy(part, text).out; };
  /// Adds VARIABLE=FIRST:OTHERS, and leaves `dropped` out of the others.
  const auto add = [&](std::string_view variable, std::string_view first, std::string_view others,
                       std::string_view dropped) {
    *next++ = text;
    write(variable), write("="), write(first);
    for (bool is_first = first.empty(); !others.empty();) {
      const std::string_view other = take_field(others, ":");
      if (other == dropped) continue;
      write(is_first ? "" : ":"), write(other);
      is_first = false;
    }
    *text++ = '\0';
  };
  const std::string_view recorder = control()->recorder_path.data();
  const std::string_view startup = control()->python_startup.data();
  const bool adds = change_ == Change::AddRecorder;
  const bool adds_startup = adds && !startup.empty();
  for (char* entry : given_) {
    const bool is_replaced = sets(entry, kPreload) || sets(entry, spool::kFolderVariable) ||
                             (adds_startup && sets(entry, kPythonPath));
    if (!is_replaced) *next++ = entry;
  }
  add(kPreload, adds ? recorder : "", value_in(given_, kPreload), recorder);
  if (adds) add(spool::kFolderVariable, spool_folder(), "", "");
  if (adds_startup) add(kPythonPath, startup, value_in(given_, kPythonPath), startup);
  *next = nullptr;
  return entries;
}

}  // namespace opscope::capture
