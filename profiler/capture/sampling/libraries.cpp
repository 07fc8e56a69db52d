#include "profiler/capture/sampling/libraries.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "profiler/capture/support.hpp"

namespace opscope::capture {

void LibraryNotes::write_if_due(SpoolWriter& writer) {
  constexpr int64_t kShortestNs = 50'000'000, kLongestNs = 1'000'000'000;
  const int64_t time_ns = now_ns();
  if (time_ns < due_ns_) return;
  interval_ns_ = std::clamp(2 * interval_ns_, kShortestNs, kLongestNs);
  due_ns_ = time_ns + interval_ns_;
  write(writer);
}

void LibraryNotes::write(SpoolWriter& writer) {
  const int maps = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return;
  size_t kept = 0;
  for (ssize_t count = 0; (count = read(maps, text_.data() + kept, text_.size() - kept)) > 0;) {
    char *line = text_.data(), *const end = line + kept + count;
    for (char* stop = nullptr; (stop = std::find(line, end, '\n')) != end; line = stop + 1) {
      *stop = '\0';
      read_line(line, writer);
    }
    std::memmove(text_.data(), line, kept = static_cast<size_t>(end - line));
  }
  close(maps);
  finish_file(writer);
}

/// "BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH"
void LibraryNotes::read_line(const char* line, SpoolWriter& writer) {
  std::string_view fields = line;
  const auto number = [&](int base) {
    return std::strtoull(take_field(fields, "- ").data(), nullptr, base);
  };
  const uint64_t begin = number(16), end = number(16);
  const bool is_code = take_field(fields, " ").find('x') != std::string_view::npos;
  const uint64_t offset = number(16);
  take_field(fields, " ");
  // The kernel's own library, which reads the clocks, is in no file.
  const uint64_t inode = fields.ends_with("[vdso]") ? UINT64_MAX : number(10);
  if (inode == 0) return;
  // A small library has several segments in its first page.
  if (inode != file_.inode || (offset == 0 && begin != file_.end)) {
    finish_file(writer);
    if (offset != 0) return;
    file_ = {begin, end, inode};
    std::ranges::copy(head(rest(fields, fields.find_first_of("/[")), file_.path.size() - 1),
                      file_.path.begin());
  }
  file_.end = end;
  file_.has_code |= is_code;
}

void LibraryNotes::finish_file(SpoolWriter& writer) {
  const uint64_t hash = (file_.begin * 31 + file_.end) * 31 + file_.inode;
  if (file_.has_code && std::exchange(written_[hash % written_.size()], hash) != hash)
    writer.append(spool::ModuleRecord{{0, spool::RecordType::Module, 0, 0},
                                      file_.begin,
                                      file_.end,
                                      writer.intern(file_.path.data())});
  file_.inode = 0;
  file_.has_code = false;
}

}  // namespace opscope::capture
