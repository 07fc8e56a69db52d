#pragma once

#include <QColor>
#include <QIcon>
#include "profiler/analysis/report/time_split.hpp"

namespace opscope::gui {

/// What a colour stands for, on every page. The hues are Okabe and Ito's, for colour-blind eyes.
enum class Ink : uint8_t {
  Compute,
  Reorder,
  Creation,
  Outside,
  Op,
  Range,
  Before,
  After,
  Faster,
  Slower,
  Plain,
  ChannelsLast,
  Blocked,
  Python,
  Native,
  Normalization,
  Pooling,
  Activations
};

void set_dark_theme(bool dark);
bool is_dark_theme();
QColor colour(Ink ink);
Ink ink_of_part(TimeSplit::Part part);
/// Black or white, whichever reads on it.
QColor text_on(const QColor& background);
QIcon application_icon();

}  // namespace opscope::gui
