#pragma once

#include "profiler/capture/spool_writer.hpp"

namespace opscope::capture {

/// Records where each library lies, as /proc shows it. The loader's own list is behind a lock,
/// whose holder may be waiting for Python's, or may have been left behind by a fork.
class LibraryNotes {
 public:
  /// At most once a second, and more often at first.
  void write_if_due(SpoolWriter& writer);
  void write(SpoolWriter& writer);

 private:
  struct File {
    uint64_t begin = 0, end = 0, inode = 0;
    bool has_code = false;
    std::array<char, 1024> path{};
  };
  void read_line(const char* line, SpoolWriter& writer);
  void finish_file(SpoolWriter& writer);

  int64_t due_ns_ = 0, interval_ns_ = 0;
  File file_;
  std::array<uint64_t, 4093> written_{};  ///< a hash of each
  std::array<char, 16384> text_{};
};

}  // namespace opscope::capture
