#include "profiler/launch/snapshot.hpp"

#include <cstring>
#include <filesystem>

#include "profiler/launch/machine.hpp"
#include "profiler/launch/process_files.hpp"
#include "profiler/launch/sampler.hpp"
#include "traces/importers/spool.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {
namespace {

namespace fs = std::filesystem;

/// `record` keeps the control file open, and each recorded process has it mapped.
fs::path records_of_process(int pid) {
  const fs::path process = fmt::format("/proc/{}", pid);
  std::error_code error;
  if (!fs::exists(process, error)) throw Error("there is no process {}", pid);
  const fs::directory_iterator descriptors(process / "fd", error);
  if (error) throw Error("cannot look into process {}: {}", pid, error.message());
  std::vector<fs::path> files;
  for (const auto& entry : descriptors) files.push_back(fs::read_symlink(entry.path(), error));
  const std::string maps = file_text(process / "maps");
  for (const std::string_view line : split(maps, '\n')) {
    if (contains(line, "/")) files.emplace_back(line.substr(line.find('/')));
  }
  for (const fs::path& file : files) {
    if (file.filename() == spool::kControlName && is_spool(file.parent_path()))
      return file.parent_path();
  }
  throw Error("process {} is not being recorded; start it with `opscope record`", pid);
}

/// Throws unless the records are all there.
spool::Control control_of_open_window(const fs::path& records, int pid) {
  const std::string bytes = file_text(records / spool::kControlName);
  spool::Control control{};
  if (bytes.size() == sizeof control) std::memcpy(&control, bytes.data(), sizeof control);
  if (control.magic != spool::kMagic || control.window == spool::Window::Past)
    throw Error("the recording of process {} has ended, and `record` writes its trace", pid);
  if (control.window == spool::Window::Ahead)
    throw Error("the recording of process {} has not begun: its --delay has not passed", pid);
  return control;
}

}  // namespace

void leave_facts_for_snapshots(const Facts& facts, const SpoolFolder& folder) {
  std::string bytes;
  for (const auto& [key, text] : facts.texts()) bytes += key + '\0' + text + '\0';
  folder.write_file(spool::kFactsName, bytes);
}

Trace take_snapshot(int pid, const std::optional<Period>& period) {
  const fs::path records = records_of_process(pid);
  control_of_open_window(records, pid);
  const std::string left = file_text(records / spool::kFactsName);
  Trace trace = read_spool(records, std::min(monotonic_ns(), period ? period->end_ns : INT64_MAX),
                           period ? period->start_ns : 0);
  const spool::Control control = control_of_open_window(records, pid);
  Facts facts;
  const auto words = split(left, '\0');
  for (size_t i = 0; i + 1 < words.size(); i += 2) facts.add(words[i], words[i + 1]);
  facts.overwrite(trace.facts);
  if (!period) facts.cut.set("a snapshot of a program that went on");
  trace.facts = facts;
  name_host(trace);
  if (control.write_errno != 0) {
    trace.warnings.emplace_back(
        "recording had stopped before this snapshot, at its disk limit or because it could not "
        "write");
  }
  return trace;
}

}  // namespace opscope::launch
