#include "profiler/runner/engine/placement.hpp"

#include <algorithm>

namespace opscope::runner {

Desc plain_for(const TensorType& type) {
  return type.is_float() && type.count() > 0 && type.rank() > 0 ? plain_desc(type.dims) : Desc();
}

Placement::Placement(const BoundGraph& graph, const Settings& settings, Device& device,
                     Program& program)
    : graph_(&graph),
      settings_(&settings),
      device_(&device),
      program_(&program),
      versions_(graph.values.size()),
      owns_storage_(graph.values.size(), false) {}

void Placement::place(ValueId id, const SharedTensor& tensor) {
  program_->tensors.push_back(tensor);
  versions_[id] = {
      {program_->add_storage(tensor->type.bytes(), tensor->data()), plain_for(tensor->type)}};
}

void Placement::define(ValueId id, const Placed& placed) {
  versions_[id] = {placed};
  owns_storage_[id] = true;
}

void Placement::define_view(ValueId id, ValueId of) {
  const TensorType& type = graph_->values[id].type;
  const bool keeps_layout = graph_->values[of].type.dims == type.dims;
  versions_[id] = {keeps_layout ? own(of) : Placed{plain(of).storage, plain_for(type)}};
  owns_storage_[of] = false;
  if (keeps_layout) sources_[id] = source_of(of);
}

Placed Placement::in_layout(ValueId id, const Desc& desc) {
  const KnownValue& value = graph_->values[id];
  if (!value.is_constant && !desc.is_zero()) reads_.push_back({source_of(id), desc});
  if (const auto found = std::ranges::find(versions_[id], desc, &Placed::desc);
      found != versions_[id].end())
    return *found;
  Placed placed = converted(own(id), desc, value.is_constant);
  program_->calls.back().is_conversion = !value.is_constant;
  // An eager framework would not remember having converted it before.
  const bool forgets = value.is_variable ? settings_->reorders_weights_every_call
                                         : settings_->layout == Settings::Layout::Eager;
  if (!value.is_constant && !forgets) versions_[id].push_back(placed);
  return placed;
}

Placed Placement::converted(const Placed& from, const Desc& to, bool is_constant) {
  if (from.desc == to) return from;
  if (!is_constant || settings_->reorders_weights_every_call)
    return program_->add_reorder(*device_, from, program_->fresh(to));
  auto& all = device_->packed_weights;
  auto packed = std::ranges::find_if(all, [&](const PackedWeights& known) {
    return known.source == from.storage->data && known.from == from.desc && known.to == to;
  });
  if (packed == all.end())
    packed = all.insert(all.end(),
                        {from.storage->data, from.desc, to, device_->allocate(to.get_size())});
  return program_->add_reorder(
      *device_, from, {program_->add_storage(to.get_size(), packed->memory.get_data_handle()), to},
      &*packed);
}

}  // namespace opscope::runner
