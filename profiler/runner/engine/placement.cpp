#include "profiler/runner/engine/placement.hpp"

#include <algorithm>
#include <bit>

namespace opscope::runner {

Desc plain_for(const TensorType& type) {
  return type.is_held_as_float() && type.count() > 0 && type.rank() > 0 ? plain_desc(type.dims)
                                                                        : Desc();
}

StoredType stored_type(const TensorType& type) {
  return !type.is_8_bit()                    ? StoredType::f32
         : type.element == ElementType::Int8 ? StoredType::s8
                                             : StoredType::u8;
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
  if (!tensor->type.is_8_bit() || own(id).desc.is_zero()) return;
  // Primitives start from the bytes, as they would in any other program.
  std::string& bytes = device_->narrowed[tensor];
  if (bytes.empty()) bytes = tensor->raw();
  versions_[id].insert(versions_[id].begin(),
                       {program_->add_storage(bytes.size(), bytes.data()),
                        plain_desc(tensor->type.dims, stored_type(tensor->type))});
}

void Placement::define(ValueId id, const Placed& placed) {
  versions_[id] = {placed};
  owns_storage_[id] = true;
}

void Placement::define_view(ValueId id, ValueId of) {
  const TensorType& type = graph_->values[id].type;
  const bool keeps_layout = graph_->values[of].type.dims == type.dims;
  const bool has_desc = !plain_for(type).is_zero() && !own(of).desc.is_zero();
  versions_[id] = {keeps_layout ? own(of)
                   : has_desc
                       ? Placed{dense(of).storage, plain_desc(type.dims, stored_type(own(of).desc))}
                       : Placed{plain(of).storage, plain_for(type)}};
  owns_storage_[of] = false;
  if (keeps_layout) sources_[id] = source_of(of);
}

Placed Placement::in_layout(ValueId id, const Desc& desc) {
  const KnownValue& value = graph_->values[id];
  if (!value.is_constant && !desc.is_zero()) reads_.push_back({source_of(id), desc, own(id).desc});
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

Placed Placement::dense(ValueId id) {
  const Desc held = own(id).desc;
  return held.is_zero() ? own(id) : in_layout(id, plain_desc(dims_of(held), stored_type(held)));
}

Placed Placement::parameter(ValueId id, Operand::Role role) {
  const bool divides = role == Operand::Role::Divisor;
  const Desc desc = plain_desc({1}, divides ? StoredType::f32 : StoredType::s32);
  const auto convert = [=](float value) {
    return divides ? 1 / value : std::bit_cast<float>(static_cast<int32_t>(value));
  };
  if (const SharedTensor& known = graph_->values[id].data) {
    const SharedTensor& made = program_->tensors.emplace_back(scalar(convert(known->floats[0])));
    return {program_->add_storage(sizeof(float), made->data()), desc};
  }
  const Placed made = program_->fresh(desc);
  program_->add_call({.arguments = {{0, plain(id)}, {0, made}},
                      .kernel = [=](const Io& io) { *io.out() = convert(*io.in(0)); },
                      .input_count = 1});
  return made;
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
