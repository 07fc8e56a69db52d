#include "layouts/replay_script.hpp"

#include <sstream>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {

std::string ReplayScript::text() const {
  std::string all =
      fmt::format("{:d} {} {}\n", weights_follow_layout, scenarios.size(), items.size());
  for (const Scenario& s : scenarios)
    all += fmt::format("{} {} {:d} {} {}\n", s.name, static_cast<int>(s.layouts), s.packs_weights,
                       s.threads, s.type);
  for (const Item& item : items)
    all += fmt::format("{} {} {}\n", static_cast<char>(item.part), item.consumer,
                       printable(item.descriptor.text));
  return all;
}

ReplayScript ReplayScript::parse(std::string_view text) {
  std::istringstream in{std::string(text)};
  ReplayScript script;
  size_t scenarios = 0, items = 0;
  in >> script.weights_follow_layout >> scenarios >> items;
  while (in && script.scenarios.size() < scenarios) {
    Scenario& s = script.scenarios.emplace_back();
    int layouts = 0;
    in >> s.name >> layouts >> s.packs_weights >> s.threads >> s.type;
    s.layouts = static_cast<Scenario::Layouts>(layouts);
  }
  while (in && script.items.size() < items) {
    char part = 0;
    size_t consumer = 0;
    std::string line;
    std::getline(in >> part >> consumer, line);
    script.items.push_back({static_cast<Part>(part), parse_descriptor(trim(line)), consumer});
  }
  if (!in || scenarios == 0)
    throw Error("the runner cannot read this opscope's request; use one of the same version");
  return script;
}

}  // namespace opscope
