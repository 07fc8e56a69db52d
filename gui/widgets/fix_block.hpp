#pragma once

#include <QWidget>
#include "profiler/present/advice.hpp"

namespace opscope::gui {

/// One way to fix something, with a button that copies `pasted`.
class FixBlock : public QWidget {
 public:
  FixBlock(const QString& lead, const QString& code, const QString& remark, const QString& pasted);
  explicit FixBlock(const present::FixOption& option);
};

}  // namespace opscope::gui
