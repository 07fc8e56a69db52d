#pragma once

// Where a row, a cell or a finding can lead.

#include "gui/document.hpp"

namespace opscope::gui {

struct ToOpRow {
  GroupKey key;
  std::string name;
};
struct ToConversions {
  std::string op;
};
struct ToEvents {
  QString name;
  std::shared_ptr<const std::vector<uint32_t>> events;  ///< in order
};
struct ToFinding {
  size_t index = 0;
};
using Link = std::variant<FindingRows, ToOpRow, ToConversions, ToEvents, ToFinding>;

using NamedLinks = std::vector<std::pair<QString, Link>>;

/// To these events on the timeline, the layers that they ran in, and the fixes for them.
NamedLinks links_from(const Document& document, const QString& name, std::vector<uint32_t> events);

}  // namespace opscope::gui
