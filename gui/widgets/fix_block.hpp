#pragma once

#include <QWidget>

namespace opscope::gui {

/// One way to fix something, with a button that copies `pasted`.
class FixBlock : public QWidget {
 public:
  FixBlock(const QString& lead, const QString& code, const QString& remark, const QString& pasted);
};

}  // namespace opscope::gui
