#pragma once

#include "profiler/table/result.hpp"

namespace opscope {

/// A column as people read it: rounded, and safe to print.
struct DisplayColumn {
  std::string title;
  std::vector<std::string> cells;
  bool is_text = false;
  int expendability = 0;
  size_t index = 0;  ///< among the table's columns
};

/// One number of decimals for a whole column, so that the points line up.
int decimals_for(const Table& table, size_t column);
std::string display_cell(const Value& value, Unit unit, int decimals);

/// The titled columns that hold anything. Rows with a "depth" are indented by it.
std::vector<DisplayColumn> display_columns(const Table& table);

}  // namespace opscope
