#include "profiler/analysis/comparison/alignment.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "layouts/conversions.hpp"
#include "layouts/layout.hpp"
#include "profiler/analysis/comparison/layer_matching.hpp"
#include "profiler/analysis/grouping.hpp"
#include "profiler/analysis/table_report.hpp"
#include "traces/problem_shape.hpp"
#include "traces/text.hpp"

namespace opscope::comparison {
namespace {

template <typename Number>
std::optional<double> scaled(const std::optional<Number>& value, double factor) {
  return value ? std::optional(static_cast<double>(*value) * factor) : std::nullopt;
}

/// Versions spell one problem differently, so shapes align on the sizes themselves.
std::string sizes_of(const Descriptor& d) {
  const TensorDesc* source = d.source();
  if (source == nullptr || source->dims.empty()) return d.shape;
  const TensorDesc* result = d.destination();
  return fmt::format(
      "{} {} {} {} {} {}", to_string(source->dims),
      to_string(result != nullptr && !result->dims.empty() ? result->dims : source->dims),
      d.size("g").value_or(1), to_string(spatial_sizes(d.shape, 'k')),
      to_string(spatial_sizes(d.shape, 's')), to_string(spatial_sizes(d.shape, 'p')));
}

std::string without_version(std::string kind) {
  return kind.ends_with("_v2") ? kind.erase(kind.size() - 3) : kind;
}

void add_traits(SideOfRow& row, const Descriptor& d) {
  row.kinds.insert(without_version(d.kind));
  row.impls.insert(d.impl);
  for (const TensorDesc* tensor : {d.source(), d.tensor("wei"), d.destination()}) {
    if (tensor == nullptr) continue;
    const auto layout = Layout::parse(tensor->tag);
    row.layouts.insert(layout ? layout->tag() : tensor->layout());
    if (!tensor->type.empty()) row.types.insert(tensor->type);
  }
  for (const char* post_op : {"eltwise", "sum", "binary", "prelu", "dw"}) {
    if (contains(d.attributes, post_op)) row.post_ops.insert(post_op);
  }
  // Folding a normalization gives a convolution a bias.
  if (d.tensor("bia") != nullptr && d.kind.ends_with("convolution")) row.post_ops.insert("bias");
}

class Aligner {
 public:
  Aligner(const std::array<Runs, 2>& sides, Alignment& result) : sides_(&sides), result_(&result) {}

  void add_run(size_t side, size_t run, const LayerMatching* layers) {
    const Profile& profile = *(*sides_)[side][run];
    side_ = side;
    run_ = run;
    per_step_ = result_->is_per_step ? 1.0 / profile.steps.steady_count() : 1;
    if (profile.trace.is_summary()) {
      for (const Totals& totals : grouped_totals(profile.trace, result_->keys))
        add({totals.name}, {totals.name}, totals.total_ms, from_totals(totals));
      return;
    }
    const Conversions conversions(profile.trace, profile.nesting, profile.steps);
    std::vector<Role> roles(profile.trace.descriptors.size(), Role::Unknown);
    for (const Conversion& conversion : conversions.all)
      roles[profile.trace.events.subject[conversion.event]] = conversion.role;
    std::unordered_map<std::string, std::string> stable_names;
    for (const Descriptor& d : profile.trace.descriptors) {
      stable_names[d.kind] = without_version(d.kind);
      stable_names[d.kind + " " + d.shape] = without_version(d.kind) + " " + sizes_of(d);
    }
    const auto layer_names = layers != nullptr
                                 ? std::optional(layers->names_for(side, profile, conversions))
                                 : std::nullopt;
    for (Group& group : group_events(profile, result_->keys, {.steady_only = result_->is_per_step},
                                     {true, layer_names ? &*layer_names : nullptr})) {
      std::vector<std::string> identity = group.names;
      for (size_t i = 0; i < identity.size(); ++i) {
        if (result_->keys[i] == GroupKey::Shape || result_->keys[i] == GroupKey::Primitive)
          identity[i] = stable_names[identity[i]];
      }
      add(identity, group.names, group.costs.total_ms.value(),
          from_group(profile.trace, group, roles));
    }
  }

 private:
  double weight() const { return per_step_ / static_cast<double>((*sides_)[side_].size()); }

  SideOfRow from_totals(const Totals& totals) const {
    SideOfRow part{.is_present = true,
                   .calls = scaled(totals.calls, weight()),
                   .compute_calls = std::nullopt,
                   .reorder_ms = scaled(totals.reorder_ms, weight()),
                   .misses = scaled(totals.cache_misses, weight()),
                   .create_ms = scaled(totals.create_ms, weight())};
    if (!totals.impl.empty()) part.impls.insert(totals.impl);
    return part;
  }

  SideOfRow from_group(const Trace& trace, Group& group, const std::vector<Role>& roles) const {
    SideOfRow part = from_totals(group.costs.totals(trace, ""));
    const PrimitiveCosts& primitives = group.costs.primitives;
    if (trace.has_compute)
      part.compute_calls =
          static_cast<double>(primitives.exec_calls - primitives.reorder_calls) * weight();
    for (const auto& [id, ms] : group.ms_by_descriptor) {
      const Descriptor& descriptor = trace.descriptors[id];
      descriptor.is_reorder
          ? void(part.reorder_ms_by_role[static_cast<size_t>(roles[id])] += ms * weight())
          : add_traits(part, descriptor);
    }
    return part;
  }

  void add(const std::vector<std::string>& identity, const std::vector<std::string>& names,
           double ms, const SideOfRow& part) {
    const auto [entry, added] = rows_.try_emplace(identity, result_->rows.size());
    if (added) {
      result_->rows.push_back(summed({}, *sides_, ""));
      result_->rows.back().names = names;
    }
    SideOfRow& own = result_->rows[entry->second].sides[side_];
    own.add(part);
    own.run_ms[run_] += ms * per_step_;
  }

  const std::array<Runs, 2>* sides_;
  Alignment* result_;
  std::map<std::vector<std::string>, size_t> rows_;
  size_t side_ = 0, run_ = 0;
  double per_step_ = 1;
};

}  // namespace

void SideOfRow::add(const SideOfRow& other) {
  for (size_t i = 0; i < other.run_ms.size(); ++i) run_ms[i] += other.run_ms[i];
  is_present |= other.is_present;
  for (const auto amount : {&SideOfRow::calls, &SideOfRow::compute_calls, &SideOfRow::reorder_ms,
                            &SideOfRow::misses, &SideOfRow::create_ms}) {
    this->*amount = this->*amount && other.*amount
                        ? std::optional(*(this->*amount) + *(other.*amount))
                        : std::nullopt;
  }
  for (size_t i = 0; i < reorder_ms_by_role.size(); ++i)
    reorder_ms_by_role[i] += other.reorder_ms_by_role[i];
  for (const auto traits : {&SideOfRow::kinds, &SideOfRow::impls, &SideOfRow::layouts,
                            &SideOfRow::types, &SideOfRow::post_ops}) {
    (this->*traits).insert((other.*traits).begin(), (other.*traits).end());
  }
}

AlignedRow summed(std::span<const AlignedRow> rows, const std::array<Runs, 2>& sides,
                  const std::string& name) {
  AlignedRow sum{{name}};
  for (size_t side = 0; side < 2; ++side) {
    sum.sides[side].run_ms.resize(sides[side].size());
    for (const AlignedRow& row : rows) sum.sides[side].add(row.sides[side]);
  }
  return sum;
}

Alignment align(const std::array<Runs, 2>& sides, std::vector<GroupKey> keys) {
  const auto all = [&](auto holds) {
    return std::ranges::all_of(sides[0], holds) && std::ranges::all_of(sides[1], holds);
  };
  const bool all_have_events = all([](const Profile* run) { return !run->trace.is_summary(); });
  if (keys.empty()) {
    const bool all_have_ops =
        all([](const Profile* run) { return run->trace.is_summary() || run->nesting.has_ops(); });
    keys = {all_have_ops ? GroupKey::Op : GroupKey::Primitive};
  }
  for (const GroupKey key : keys) {
    all([&](const Profile* run) {
      if (info(key).of_primitive && !run->trace.is_summary())
        run->trace.require_primitives(fmt::format("--by {}", info(key).name));
      return true;
    });
  }
  Alignment result{keys, all([](const Profile* run) { return run->steps.steady_count() > 0; })};
  std::optional<LayerMatching> layers;
  if (all_have_events && std::ranges::count(keys, GroupKey::Layer) > 0 &&
      !share_layer_names(*sides[0].front(), *sides[1].front())) {
    layers.emplace(*sides[0].front(), *sides[1].front());
  }
  Aligner aligner(sides, result);
  for (size_t side = 0; side < 2; ++side) {
    for (size_t run = 0; run < sides[side].size(); ++run)
      aligner.add_run(side, run, layers ? &*layers : nullptr);
  }
  return result;
}

}  // namespace opscope::comparison
