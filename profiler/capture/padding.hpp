#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace opscope::capture {

struct IntegerMatrix {
  const char* data;
  size_t element_size;
  int64_t rows, length;

  int64_t at(int64_t row, int64_t column) const {
    int64_t value = 0;
    std::memcpy(&value, data + static_cast<size_t>(row * length + column) * element_size,
                element_size);
    return value;
  }
  /// How many equal this value in a row, from its end or from its start.
  int64_t run_of(int64_t value, int64_t row, bool is_from_end) const {
    int64_t count = 0;
    while (count < length && at(row, is_from_end ? length - 1 - count : count) == value) ++count;
    return count;
  }
};

struct Padding {
  int64_t tokens = 0, longest_row = 0;
};

/// In a mask, padding is zeros. Among tokens, it is a run of one token at the same end of the rows.
inline Padding count_padding(const IntegerMatrix& matrix, bool is_mask) {
  Padding most{0, matrix.length};
  for (const bool is_from_end : {true, false}) {
    int64_t filler = 0, longest_run = 1;
    for (int64_t row = 0; !is_mask && row < matrix.rows; ++row) {
      const int64_t outermost = matrix.at(row, is_from_end ? matrix.length - 1 : 0);
      const int64_t run = matrix.run_of(outermost, row, is_from_end);
      // A row of nothing else is a stand-in for text, and no padded text.
      if (run > longest_run && run < matrix.length) filler = outermost, longest_run = run;
    }
    if (!is_mask && longest_run == 1) continue;
    Padding found;
    for (int64_t row = 0; row < matrix.rows; ++row) {
      const int64_t run = matrix.run_of(filler, row, is_from_end);
      found = {found.tokens + run, std::max(found.longest_row, matrix.length - run)};
    }
    if (found.tokens > most.tokens) most = found;
  }
  return most;
}

}  // namespace opscope::capture
