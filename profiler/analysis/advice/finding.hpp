#pragma once

#include <variant>

#include "layouts/conversions.hpp"
#include "profiler/analysis/cache/cache_model.hpp"
#include "profiler/analysis/common/group_keys.hpp"
#include "traces/model/change.hpp"

namespace opscope {

/// The first few of some names, by the time behind them.
struct Ranked {
  std::vector<std::string> names;
  size_t others = 0;

  /// "a, b, c and 12 more"
  std::string text() const;
};

/// Where the rows behind a finding are: among the conversions, the cache's misses or a report's
/// rows.
struct ConversionRows {
  std::optional<Cause> cause;
};
struct MissRows {
  std::optional<MissReason> reason;
};
struct ReportRows {
  std::optional<GroupKey> key;     ///< empty for the report's usual one
  std::vector<std::string> names;  ///< or parts of them; empty for every row
};
using FindingRows = std::variant<ReportRows, ConversionRows, MissRows>;

struct Finding {
  enum class Basis : uint8_t {
    Estimate,    ///< the fix removes the events, and costs next to nothing
    Gross,       ///< it removes them, but has a cost of its own, so it may save nothing
    UpperBound,  ///< and nothing else can gain from it
    Measured
  };
  struct Range {
    double low_ms = 0, high_ms = 0;
  };
  /// Which of a replay's gains is this finding's.
  enum class Replayed : uint8_t { No, AsPacking, AsLayouts };

  std::string_view id;
  /// Over all the steady steps, or the whole trace if it has none; unknown if it cannot be told.
  std::optional<double> saving_ms;
  /// What the saving lies between. `advise` works it out where a rule does not.
  std::optional<Range> range;
  double beside_ms = 0;             ///< of other events, which may get faster too
  std::optional<double> once_ms;    ///< for time that is lost only at the start
  std::optional<double> saving_mb;  ///< for a finding about memory
  Basis basis = Basis::Estimate;
  Ranked where;
  std::string evidence;
  /// What the estimate leaves out. A measurement makes it moot.
  std::string caveat;
  std::vector<Change> changes;  ///< any one of them would do
  FindingRows rows;
  Replayed replayed = Replayed::No;
  std::vector<uint32_t> events;  ///< whose time it would save, in order; none if that is spread
};

}  // namespace opscope
