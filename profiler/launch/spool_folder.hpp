#pragma once

#include <string>
#include <vector>

#include "traces/file/spool_layout.hpp"

namespace opscope::launch {

std::string system_temporary_folder();

/// The temporary folder that one recording's processes write to.
class SpoolFolder {
 public:
  /// In TMPDIR, unless a parent is given.
  explicit SpoolFolder(const std::string& parent = "");
  ~SpoolFolder();
  SpoolFolder(const SpoolFolder&) = delete;
  SpoolFolder& operator=(const SpoolFolder&) = delete;

  /// The folder that users are told of.
  const std::string& path() const { return path_; }
  /// Inside it, where the records go. Its name is a secret of the recorded processes, so that they
  /// can write there under any user and nobody else can.
  const std::string& records_path() const { return records_path_; }

  void write_control(const spool::Control& control);
  void set_window(spool::Window window) const;
  /// Writes a file of the launcher's own from `offset` on; from 0, it replaces the file.
  bool write_file(const std::string& name, std::string_view bytes, size_t offset = 0) const;
  /// Readable even after the program has removed the folder.
  spool::Control control() const;
  bool was_removed() const;
  /// The path, or a link to it if LD_PRELOAD and PYTHONPATH would split it in two.
  std::string listable(const std::string& path);
  /// The pids of the processes that wrote records and have not reported their end.
  std::vector<int> unfinished_processes() const;

  /// So that `opscope run` can be recorded, and compared by `opscope ab`, like any program.
  void share_with_outer_recording() const;
  /// Leaves what a program that runs on still needs to start its children.
  void remove_records() const;
  bool has_links() const { return has_links_; }
  void remove() const;
  void keep() { kept_ = true; }

 private:
  void fail(int error);

  std::string path_, records_path_;
  int control_file_ = -1;
  int setup_errno_ = 0;
  bool kept_ = false, has_links_ = false;
};

}  // namespace opscope::launch
