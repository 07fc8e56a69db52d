#pragma once

// Puts together a verbose record that a terminal or a mail program has broken into lines.

#include <optional>
#include <string>

namespace opscope {

class WrappedRecord {
 public:
  /// `width` is that of the whole line that the record starts on.
  WrappedRecord(std::string_view start, size_t width);

  /// False, with nothing added, if the line cannot be part of a record.
  bool append(std::string_view line);
  const std::string& text() const { return text_; }
  /// The width of a terminal that has cut it anywhere, even in a number; 0 if none has.
  size_t terminal_width() const { return is_cut_anywhere_ ? first_width_ : 0; }
  size_t last_width() const { return last_width_; }

 private:
  std::string text_;
  size_t first_width_, last_width_, lines_ = 1;
  bool is_cut_anywhere_ = false;
};

/// The milliseconds of a record's time with the next line, if that holds the rest of its digits.
std::optional<double> continued_time(const std::string& time, std::string_view line);

/// The header's record of the instruction set with the next line, if that goes on with it.
std::optional<std::string> continued_isa(const std::string& record, std::string_view line);

}  // namespace opscope
