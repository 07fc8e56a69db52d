#pragma once

// The columns of a report and the order of its rows, whatever the rows were summed from.

#include "profiler/table/result.hpp"
#include "traces/model/totals.hpp"

namespace opscope {

std::vector<Column> cost_columns(bool rows_are_ops);
/// `all_ms` is what the ratio divides by.
Row cost_row(const Totals& totals, double all_ms);
Value ratio(double part, double whole);
std::string others_name(size_t count);

/// Orders rows by a column: names upwards, numbers downwards, and unknowns last.
class RowOrder {
 public:
  /// `option` is the value of --sort; empty for the total.
  RowOrder(const Table& table, const std::string& option);
  std::vector<size_t> of(const std::vector<Row>& rows) const;

 private:
  bool before(const Value& a, const Value& b) const;

  std::optional<size_t> column_;
  bool ascending_ = false;
};

}  // namespace opscope
