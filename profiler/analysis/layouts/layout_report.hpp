#pragma once

#include "layouts/conversions.hpp"
#include "profiler/analysis/common/selection.hpp"

namespace opscope {

struct LayoutOptions {
  size_t top = 0;  ///< 0 for every row
  Selection selection;
};

struct ConversionCost {
  int64_t calls = 0;
  double total_ms = 0;
  /// In the steady steps that are wholly selected; empty if there is none.
  std::optional<double> avoidable_ms_per_step, unexplained_ms_per_step;
};

/// Conversions between the same two layouts, for the same reason.
struct LayoutPairRow {
  std::string from_name, to_name;  ///< as people know them, such as "nchw"
  Role role = Role::Unknown;
  Cause cause = Cause::Unknown;
  ConversionCost cost;
};

/// Conversions that are alike in every way.
struct ConversionRow : LayoutPairRow {
  std::string from_tag, to_tag, shape;
  std::string op;  ///< that made it necessary; empty if unknown
  /// On either side of a conversion that is an op of its own. Empty for any other.
  std::string from_op, to_op;
  std::optional<double> bytes, gb_per_s, padding;
  bool is_exact = false;
  enum class Maker : uint8_t {
    Onednn,
    ConversionOp,  ///< with the framework's own code
    Copy           ///< inside another op; it has no role or cause
  };
  Maker maker = Maker::Onednn;
  uint32_t descriptor = kNone;  ///< of its reorder
  std::map<std::string, double> ms_by_layer;
  bool is_avoidable = false;  ///< some of its calls are

  void add_layer_of(const Profile& profile, uint32_t event);
};

/// Both lists have the costliest first.
struct LayoutReport {
  std::vector<ConversionRow> rows;
  size_t unlisted_rows = 0;
  ConversionCost unlisted;
  ConversionCost all;                          ///< of reorders, and of ops that only convert
  std::optional<ConversionCost> by_framework;  ///< of copies; unknown without the ops' strides
  std::vector<LayoutPairRow> by_layout;
  bool is_training = false;
  bool is_exact = true;  ///< every link, listed or not
  Selection selection;
};

/// Every conversion, its cause and its cost.
LayoutReport layout_report(const Profile& profile, const Conversions& conversions,
                           const LayoutOptions& options = {});

/// The reorders or copies that a row sums, in order.
std::vector<uint32_t> conversion_events(const Profile& profile, const Conversions& conversions,
                                        const ConversionRow& row, const Selection& selection);

struct LayoutPairTime {
  std::string from_name, to_name;
  double ms = 0;
};
/// By from and to alone, costliest first.
std::vector<LayoutPairTime> time_by_layout_pair(const LayoutReport& report);

}  // namespace opscope
