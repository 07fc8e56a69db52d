#include "gui/link.hpp"

#include "gui/text.hpp"
#include "profiler/analysis/advice/related.hpp"

namespace opscope::gui {

NamedLinks links_from(const Document& document, const QString& name, std::vector<uint32_t> events) {
  if (events.empty()) return {};
  const Advice& advice = document.advice.result;
  const Related related = related_to(document.profile(), advice, events);
  NamedLinks links{{"Show on the timeline",
                    ToEvents{name, std::make_shared<std::vector<uint32_t>>(std::move(events))}}};
  for (const size_t index : related.findings)
    links.emplace_back("Fix: " + to_qt(advice.findings[index].id), ToFinding{index});
  for (const std::string& layer : related.layers.names)
    links.emplace_back("Layer " + to_qt(layer), ToOpRow{GroupKey::Layer, layer});
  return links;
}

}  // namespace opscope::gui
