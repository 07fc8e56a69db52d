#pragma once

// The rows of a report and their order, whatever they were summed from.

#include <variant>

#include "profiler/analysis/common/group_keys.hpp"

namespace opscope {

struct ReportRow {
  Totals totals;
  std::optional<double> ratio;     ///< of the report's total
  std::vector<std::string> names;  ///< one for each key; none in the row that sums the others
  std::optional<double> gflop_per_s, gb_per_s;
  std::optional<double> page_faults, allocated_mb;
  std::optional<double> peak_share;  ///< its speed over the roofline's limit for it
  std::optional<double> cores_used;
  // In a tree.
  double self_ms = 0;
  int64_t depth = 0;
  std::optional<EventKind> kind;
};

/// Something that a row has, and that rows can be sorted by.
struct ReportField {
  /// Empty for unknown.
  using Value = std::variant<std::monostate, int64_t, double, std::string>;
  enum class Id : uint8_t {
    Name,
    Calls,
    Total,
    Min,
    Max,
    Average,
    Ratio,
    Median,
    P99,
    Onednn,
    Reorder,
    Create,
    Hits,
    Misses,
    OnednnRatio,
    KeyName,
    Flops,
    Bandwidth,
    PageFaults,
    Allocated,
    PeakShare,
    Cores,
    Device,
    Self,
    Depth,
    Kind
  };

  Id id;
  std::string key;
  size_t key_index = 0;  ///< for KeyName

  Value of(const ReportRow& row) const;
};

std::vector<ReportField> flat_fields(const std::vector<GroupKey>& keys);
std::vector<ReportField> tree_fields();

/// Empty if `whole` is 0.
inline std::optional<double> ratio(double part, double whole) {
  return whole > 0 ? std::optional(part / whole) : std::nullopt;
}
/// "(12 others)"
std::string others_name(size_t count);

/// Orders rows by a field: names upwards, numbers downwards, and unknowns last.
class RowOrder {
 public:
  /// `option` is the value of --sort; empty for the total.
  RowOrder(const std::vector<ReportField>& fields, const std::string& option);
  std::vector<size_t> of(const std::vector<ReportRow>& rows) const;

 private:
  bool before(const ReportField::Value& a, const ReportField::Value& b) const;

  ReportField field_;
  bool ascending_ = false;
};

}  // namespace opscope
