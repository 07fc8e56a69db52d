#include "traces/steps/units.hpp"

#include <algorithm>
#include <unordered_map>

namespace opscope {

Units::Units(const Trace& trace, const Nesting& nesting, const Signatures& signatures,
             const Lane& lane)
    : trace_(&trace), nesting_(&nesting), signatures_(&signatures), lane_(&lane) {
  std::unordered_map<uint32_t, uint32_t> latest_unit_of_thread;
  for (uint32_t at = 0; at < lane.events.size(); ++at) {
    const uint32_t index = lane.events[at];
    const bool is_structural = signatures.significance(index) == Significance::Structural;
    const bool computes = is_structural && trace.events.kind[index] == EventKind::Execution;
    if (computes) has_compute_primitives_ = true;
    if (nesting.is_unit(index)) {
      const auto unit = static_cast<uint32_t>(positions_.size());
      positions_.push_back(at);
      if (nesting.has_ops()) latest_unit_of_thread[trace.events.thread[index]] = unit;
      if (is_structural) keys_.push_back(unit);
    } else if (computes) {
      // A compute primitive makes a key of the op around it, whatever that op is.
      const uint32_t unit = latest_unit_of_thread[trace.events.thread[index]];
      inner_primitives_.push_back({unit, index});
      if (significance(unit) != Significance::Structural) keys_.push_back(unit);
    }
  }
  if (has_primitives_in_ops()) {
    std::ranges::sort(inner_primitives_);
    std::ranges::sort(keys_);
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
  }
  has_structural_units_ = !keys_.empty();
  if (has_structural_units_) return;
  for (uint32_t unit = 0; unit < size(); ++unit) {
    if (significance(unit) == Significance::Auxiliary) keys_.push_back(unit);
  }
}

std::vector<uint64_t> Units::key_hashes(MatchLevel level) const {
  std::vector<uint64_t> hashes;
  hashes.reserve(keys_.size());
  auto inner = inner_primitives_.begin();
  for (const uint32_t unit : keys_) {
    uint64_t hash = combine_hashes(signature(unit, level), nesting_->layer_label(event(unit)));
    for (; inner != inner_primitives_.end() && inner->unit == unit; ++inner) {
      if (level != MatchLevel::Names)
        hash = combine_hashes(hash, signatures_->of(inner->event, level));
    }
    hashes.push_back(hash);
  }
  return hashes;
}

void Units::drop_keys_without_primitives() {
  std::erase_if(keys_, [&](uint32_t unit) {
    return !is_primitive(kind(unit)) &&
           !std::ranges::binary_search(inner_primitives_, unit, {}, &InnerPrimitive::unit);
  });
}

std::vector<uint32_t> tokens_of(const std::vector<uint64_t>& hashes) {
  std::unordered_map<uint64_t, uint32_t> numbers;
  std::vector<uint32_t> tokens;
  tokens.reserve(hashes.size());
  for (const uint64_t hash : hashes)
    tokens.push_back(numbers.try_emplace(hash, numbers.size()).first->second);
  return tokens;
}

}  // namespace opscope
