#include "profiler/analysis/comparison/replaced_ops.hpp"

#include <algorithm>
#include <set>

namespace opscope::comparison {
namespace {

using Calls = std::vector<const StepOp*>;
/// By the new op's name, and then by the old one's.
using PairCounts = std::map<std::string, std::map<std::string, size_t>>;

/// The other classes hold ops that have nothing to do with each other.
bool is_one_kind_of_work(OpClass op_class) {
  return op_class >= OpClass::Convolution && op_class <= OpClass::Loss;
}

/// Those that the other side does not also make, in the same layer.
Calls calls_only_in(const std::vector<StepOp>& own, const std::vector<StepOp>& other) {
  std::map<std::string_view, int64_t> surplus;
  std::set<std::pair<std::string_view, std::string_view>> stayed;
  for (const StepOp& op : own) ++surplus[op.name];
  for (const StepOp& op : other) {
    --surplus[op.name];
    if (!op.layer.empty()) stayed.emplace(op.name, op.layer);
  }
  Calls calls;
  for (const StepOp& op : own) {
    if (surplus[op.name] > 0 && is_one_kind_of_work(op.meaning.op_class) &&
        !stayed.contains({op.name, op.layer}))
      calls.push_back(&op);
  }
  return calls;
}

/// Takes the calls that it pairs out of both lists. With no `evidence`, the class alone decides.
void pair_by(std::string StepOp::* evidence, Calls& gone, Calls& come, PairCounts& pairs) {
  using Key = std::pair<OpClass, std::string_view>;
  const auto key_of = [&](const StepOp* op) {
    return Key(op->meaning.op_class, evidence != nullptr ? std::string_view(op->*evidence) : "");
  };
  std::multimap<Key, const StepOp*> waiting;
  for (const StepOp* op : gone) waiting.emplace(key_of(op), op);
  std::erase_if(come, [&](const StepOp* op) {
    const auto old = waiting.lower_bound(key_of(op));
    if (old == waiting.end() || old->first != key_of(op)) return false;
    const auto both_have = [&](std::string StepOp::* part) {
      return !(op->*part).empty() && !(old->second->*part).empty();
    };
    if (evidence != nullptr ? !both_have(evidence)
                            : both_have(&StepOp::layer) || both_have(&StepOp::shape))
      return false;
    ++pairs[op->name][waiting.extract(old).mapped()->name];
    return true;
  });
  gone.clear();
  for (const auto& [key, op] : waiting) gone.push_back(op);
}

}  // namespace

std::map<std::string, std::string> replaced_ops(const std::vector<StepOp>& before,
                                                const std::vector<StepOp>& after) {
  Calls gone = calls_only_in(before, after), come = calls_only_in(after, before);
  std::set<std::string_view> old_names;
  for (const StepOp& op : before) old_names.insert(op.name);
  std::erase_if(come, [&](const StepOp* op) { return old_names.contains(op->name); });
  std::map<std::string, size_t> new_calls;
  for (const StepOp* op : come) ++new_calls[op->name];
  PairCounts pairs;
  for (const auto evidence : std::initializer_list<std::string StepOp::*>{
           &StepOp::layer, &StepOp::shape, &StepOp::block, nullptr})
    pair_by(evidence, gone, come, pairs);
  std::map<std::string, std::string> replaced;
  for (const auto& [name, by_old_name] : pairs) {
    const auto most =
        std::ranges::max_element(by_old_name, {}, [](const auto& entry) { return entry.second; });
    if (2 * most->second > new_calls[name]) replaced[name] = most->first;
  }
  return replaced;
}

}  // namespace opscope::comparison
