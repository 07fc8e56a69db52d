#pragma once

#include <functional>

#include "traces/support/output_file.hpp"

namespace opscope {

/// An OutputFile that is compressed if its name ends in .gz or .zst.
class CompressedOutput {
 public:
  explicit CompressedOutput(const std::string& path);

  void write(std::string_view bytes);
  void commit();

 private:
  OutputFile file_;
  /// Takes a piece and whether it is the last. Empty for a plain file.
  std::function<void(std::string_view, bool)> compress_;
  std::string pending_;
};

}  // namespace opscope
