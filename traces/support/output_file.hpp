#pragma once

#include <string>
#include <string_view>
#include "traces/support/error.hpp"

namespace opscope {

struct WriteError : Error {
  WriteError(const std::string& path, int error_number);
  int code;  ///< as errno has it
};

/// A file that appears whole, on commit(), or not at all. "-" is standard output.
class OutputFile {
 public:
  /// Throws at once if the path cannot be written, so open it before long work.
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  /// After this, commit() needs no more room on the disk.
  void flush();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     ///< the path with links followed
  std::string temporary_;  ///< empty for a device or pipe, which is written in place
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace opscope
