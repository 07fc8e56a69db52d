#pragma once

#include <string>
#include <string_view>

namespace opscope {

/// A file that appears whole, on commit(), or not at all. "-" is standard output.
class OutputFile {
 public:
  /// Throws at once if the path cannot be written, so open it before long work.
  explicit OutputFile(std::string path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  void commit();

 private:
  void flush();
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_;     ///< the path with links followed
  std::string temporary_;  ///< empty for a device or pipe, which is written in place
  std::string buffer_;
  int descriptor_ = -1;
};

}  // namespace opscope
