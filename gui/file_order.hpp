#pragma once

#include <QStringList>

namespace opscope::gui {

/// Two files that were chosen together, with the one from before a change first. Their names
/// decide if they say so, and else their ages.
QStringList before_then_after(QStringList paths);

}  // namespace opscope::gui
