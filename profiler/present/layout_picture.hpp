#pragma once

// The picture of layouts with all its words, which the viewer and the page both draw.

#include "profiler/analysis/layouts/layout_flow.hpp"
#include "profiler/present/advice.hpp"

namespace opscope::present {

struct LayoutPicture {
  struct Mark {
    double ms = 0;
    bool is_avoidable = false;
    std::string what;  ///< "weights, oihw to OIhw8i8o, 64x3x7x7: 0.02 ms"
    size_t reason = 0;
  };
  /// Why a conversion ran, whether it can be avoided, and how.
  struct Reason {
    std::string text;
    std::optional<FixOption> fix;
  };
  struct Cell {
    std::string name, description;
    LayoutFamily family = LayoutFamily::Unknown;
    bool is_inferred = false;
    std::vector<Mark> marks;
  };
  struct Column {
    std::string block;                       ///< empty without layers
    std::vector<std::optional<Cell>> cells;  ///< one for each side
  };

  std::vector<std::string> sides;  ///< a sentence on each: one run, or before and after
  std::vector<Column> columns;
  std::vector<Reason> reasons;
  double longest_ms = 0;  ///< of the marks
  std::string scale;      ///< what a mark's height means, and what is left out
};

struct PicturedRun {
  const Profile* profile;
  LayoutFlow flow;
  const Advice* advice;
};

LayoutPicture layout_picture(const std::vector<PicturedRun>& runs);

}  // namespace opscope::present
