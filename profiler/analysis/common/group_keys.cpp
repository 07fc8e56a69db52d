#include "profiler/analysis/common/group_keys.hpp"

#include <algorithm>
#include <array>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr std::array<GroupKeyInfo, 19> kKeys{{{GroupKey::Op, "op", false},
                                              {GroupKey::Layer, "layer", false},
                                              {GroupKey::Primitive, "primitive", true},
                                              {GroupKey::Impl, "impl", true},
                                              {GroupKey::Shape, "shape", true},
                                              {GroupKey::Layout, "layout", true},
                                              {GroupKey::Dtype, "dtype", true},
                                              {GroupKey::Direction, "direction", false},
                                              {GroupKey::Thread, "thread", false},
                                              {GroupKey::Process, "process", false},
                                              {GroupKey::Step, "step", false},
                                              {GroupKey::Inputs, "inputs", false},
                                              {GroupKey::Source, "source", false},
                                              {GroupKey::Rank, "rank", false},
                                              {GroupKey::Host, "host", false},
                                              {GroupKey::Phase, "phase", false},
                                              {GroupKey::LayoutName, "layout_name", true},
                                              {GroupKey::Framework, "framework", false},
                                              {GroupKey::Function, "function", false}}};

/// In the order of Phase.
constexpr std::array kDirectionNames{"(unspecified)", "forward", "backward", "update"};

std::string or_else(const std::string& text, const char* fallback) {
  return text.empty() ? fallback : text;
}

/// "abcd -> aBcd8b", or "aBcd8b, ABcd8b8a -> aBcd8b" with weights; one word where all agree.
template <typename Property>
std::string flow_of(const Descriptor& descriptor, Property property) {
  std::vector<std::string> values;
  for (const TensorDesc& tensor : descriptor.tensors) {
    if (tensor.name == "bia" || tensor.name == "ws" || tensor.name == "stats") continue;
    values.push_back(or_else(property(tensor), "(unknown)"));
  }
  if (values.empty()) return "(unknown)";
  std::string result = values.back();
  if (std::ranges::count(values, result) == std::ssize(values)) return result;
  values.pop_back();
  return join(values, ", ") + " -> " + result;
}

std::string descriptor_name(const Descriptor& descriptor, GroupKey key) {
  switch (key) {
    case GroupKey::Impl: return or_else(descriptor.impl.text, "(unnamed)");
    case GroupKey::Shape: return descriptor.kind.text + " " + descriptor.shape;
    case GroupKey::Layout:
      return flow_of(descriptor, [](const TensorDesc& t) { return t.layout(); });
    case GroupKey::Dtype:
      return flow_of(descriptor, [](const TensorDesc& t) { return t.type.text; });
    default: return or_else(descriptor.kind.text, "(unknown)");
  }
}

std::string process_name(const Trace& trace, uint32_t index) {
  const Process& process = trace.processes[index];
  std::string name = process.pid ? fmt::format("{} {}", process.name, *process.pid) : process.name;
  // Ranks on different hosts, and a program and the one that it execs, can look alike.
  const auto twins = std::count_if(
      trace.processes.begin(), trace.processes.begin() + index,
      [&](const Process& other) { return other.pid == process.pid && other.name == process.name; });
  return twins == 0 ? name : fmt::format("{} ({})", name, twins + 1);
}

}  // namespace

std::span<const GroupKeyInfo> group_keys() { return kKeys; }

const GroupKeyInfo& info(GroupKey key) { return kKeys.at(static_cast<size_t>(key)); }

std::string group_key_names() {
  std::vector<std::string> names;
  names.reserve(kKeys.size());
  for (const GroupKeyInfo& key : kKeys) names.emplace_back(key.name);
  return join(names, ", ");
}

std::vector<GroupKey> parse_group_keys(std::string_view list) {
  std::vector<GroupKey> keys;
  for (const std::string_view name : split(list, ',')) {
    const auto* known = std::ranges::find(kKeys, trim(name), &GroupKeyInfo::name);
    if (known == kKeys.end()) throw Error("--by: '{}' is not one of {}", name, group_key_names());
    if (std::ranges::find(keys, known->key) != keys.end())
      throw Error("--by: '{}' is given twice", name);
    keys.push_back(known->key);
  }
  return keys;
}

Grouper::Grouper(const Profile& profile, GroupKey key, const EventNames* given)
    : profile_(&profile), key_(key), given_(given) {
  if (key == GroupKey::Function)
    throw Error(
        "--by function groups samples and not ops, so it works only in `report`, with no other "
        "key");
  if (key == GroupKey::LayoutName)
    namings_ =
        namings_by_descriptor(profile.trace, {profile.trace, profile.nesting, profile.steps});
  if (key != GroupKey::Op || profile.trace.facts.framework.all().size() < 2) return;
  std::map<std::string_view, Framework> owners;
  for (const Label& label : profile.trace.labels) {
    if (label.framework != Framework::Other &&
        owners.try_emplace(label.name, label.framework).first->second != label.framework)
      shared_names_.insert(label.name);
  }
}

std::string Grouper::op_name(const Label& op) const {
  return shared_names_.contains(op.name) && op.framework != Framework::Other
             ? fmt::format("{} ({})", op.name, to_string(op.framework))
             : op.name;
}

uint32_t Grouper::group(uint32_t event) {
  const uint32_t from = source(event);
  if (from >= group_of_source_.size()) group_of_source_.resize(from + size_t{1}, kNone);
  if (group_of_source_[from] == kNone) {
    const auto [entry, added] = group_of_name_.try_emplace(source_name(from), names_.size());
    if (added) names_.push_back(entry->first);
    group_of_source_[from] = entry->second;
  }
  return group_of_source_[from];
}

uint32_t Grouper::source(uint32_t event) const {
  if (given_ != nullptr) return given_->of_event[event];
  const Trace& trace = profile_->trace;
  const uint32_t op = profile_->nesting.op(event);
  switch (key_) {
    case GroupKey::Inputs:
    case GroupKey::Source:
    case GroupKey::Framework:
    case GroupKey::Op: return op == kNone ? 0 : trace.events.subject[op] + 1;
    case GroupKey::Layer: return profile_->nesting.layer_label(op == kNone ? event : op) + 1;
    case GroupKey::Direction:
      return static_cast<uint32_t>(training_phase(trace, profile_->nesting, event));
    case GroupKey::Phase: return static_cast<uint32_t>(profile_->phases.of(event));
    case GroupKey::Thread: return trace.events.thread[event];
    case GroupKey::Rank:
    case GroupKey::Host:
    case GroupKey::Process: return trace.process_of(event);
    case GroupKey::Step: {
      const Step* step = profile_->steps.of(event);
      return step == nullptr ? 0 : step->index + 1;
    }
    default: return trace.events.subject[event];
  }
}

std::string Grouper::source_name(uint32_t source) const {
  if (given_ != nullptr) return given_->names[source];
  const Trace& trace = profile_->trace;
  switch (key_) {
    case GroupKey::Op:
      return source == 0 ? std::string(kOutsideOps) : op_name(trace.labels[source - 1]);
    case GroupKey::Framework:
      return source == 0
                 ? std::string(kOutsideOps)
                 : or_else(std::string(to_string(trace.framework_of(trace.labels[source - 1]))),
                           "(unknown)");
    case GroupKey::Inputs:
      return or_else(source == 0 ? "" : to_string(trace.labels[source - 1].inputs), "(no inputs)");
    case GroupKey::Source:
      return or_else(source == 0 ? "" : trace.labels[source - 1].source, "(no source)");
    case GroupKey::Layer:
      return source == 0 ? std::string(kNoLayer) : trace.labels[source - 1].layer;
    case GroupKey::Direction: return kDirectionNames.at(source);
    case GroupKey::Phase: return std::string(to_string(static_cast<Phase>(source)));
    case GroupKey::Thread: {
      const Thread& thread = trace.threads[source];
      const std::string tid = thread.tid ? std::to_string(*thread.tid) : "(unknown)";
      return trace.processes.size() == 1
                 ? tid
                 : fmt::format("{} in {}", tid, process_name(trace, thread.process));
    }
    case GroupKey::Process: return process_name(trace, source);
    case GroupKey::Rank: {
      const auto& rank = trace.processes[source].rank;
      return rank ? std::to_string(*rank) : "(no rank)";
    }
    case GroupKey::Host: return or_else(trace.processes[source].host, "(unknown)");
    case GroupKey::Step: return source == 0 ? "(outside steps)" : std::to_string(source - 1);
    case GroupKey::LayoutName:
      return flow_of(trace.descriptors[source], [&](const TensorDesc& tensor) {
        return familiar_name(trace.descriptors[source], tensor, namings_[source]);
      });
    default: return descriptor_name(trace.descriptors[source], key_);
  }
}

}  // namespace opscope
