#include "profiler/analysis/comparison/alignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "layouts/conversions.hpp"
#include "layouts/layout.hpp"
#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/comparison/layer_matching.hpp"
#include "profiler/analysis/report/table_report.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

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
  row.kinds.insert(without_version(d.kind.text));
  row.impls.insert(d.impl.text);
  for (const TensorDesc* tensor : {d.source(), d.tensor("wei"), d.destination()}) {
    if (tensor == nullptr) continue;
    const auto layout = Layout::parse(tensor->tag);
    row.layouts.insert(layout ? layout->tag() : tensor->layout());
    if (!tensor->type.text.empty()) row.types.insert(tensor->type.text);
  }
  for (const PostOp& post_op : d.attributes.post_ops) row.fusions.insert(post_op.kind);
  if (d.tensor("bia") != nullptr && d.is_convolution()) row.has_folded_bias = true;
}

bool normalizes_batches(const Trace& trace) {
  return std::ranges::any_of(
             trace.descriptors,
             [](const Descriptor& d) { return d.kind == PrimitiveKind::BatchNormalization; }) ||
         std::ranges::count(trace.labels, OpClass::BatchNormalization, &Label::op_class) > 0;
}

/// Folding a normalization gives a convolution a bias, but so do changes that fuse nothing.
void keep_folded_biases_only(const std::array<Runs, 2>& sides, std::vector<AlignedRow>& rows) {
  const std::array normalizes{normalizes_batches(sides[0].front()->trace),
                              normalizes_batches(sides[1].front()->trace)};
  for (AlignedRow& row : rows) {
    const std::array has_bias{row.sides[0].has_folded_bias, row.sides[1].has_folded_bias};
    for (size_t side = 0; side < 2; ++side) {
      row.sides[side].has_folded_bias =
          has_bias[side] && !has_bias[1 - side] && !normalizes[side] && normalizes[1 - side];
    }
  }
}

bool in_all(const std::array<Runs, 2>& sides, const std::function<bool(const Profile*)>& holds) {
  return std::ranges::all_of(sides[0], holds) && std::ranges::all_of(sides[1], holds);
}

bool has_events(const Profile* run) { return !run->trace.is_summary(); }

/// What a value of each key aligns on, where that is not the value itself.
class Identities {
 public:
  explicit Identities(const Trace& trace) {
    for (const Descriptor& d : trace.descriptors) {
      stable_names_[d.kind.text] = without_version(d.kind.text);
      stable_names_[d.kind.text + " " + d.shape] = without_version(d.kind.text) + " " + sizes_of(d);
    }
  }

  std::string of(GroupKey key, const std::string& name) {
    if (key == GroupKey::Shape || key == GroupKey::Primitive) return stable_names_[name];
    if (key != GroupKey::Thread && key != GroupKey::Process) return name;
    // Ids differ from run to run.
    auto& order = orders_[key];
    return std::to_string(order.try_emplace(name, order.size()).first->second);
  }

 private:
  std::unordered_map<std::string, std::string> stable_names_;
  std::map<GroupKey, std::unordered_map<std::string, size_t>> orders_;
};

class Aligner {
 public:
  Aligner(const std::array<Runs, 2>& sides, Alignment& result)
      : sides_(&sides),
        result_(&result),
        all_have_events_(in_all(sides, has_events)),
        all_have_creations_(
            in_all(sides, [](const Profile* run) { return run->trace.has_creations; })) {}

  void add_run(size_t side, size_t run, const LayerMatching* layers) {
    const Profile& profile = *(*sides_)[side][run];
    side_ = side;
    run_ = run;
    per_step_ = result_->is_per_step ? 1.0 / profile.steps.steady_count() : 1;
    if (profile.trace.is_summary()) {
      for (const Totals& totals : grouped_totals(profile.trace, result_->keys)) {
        SideOfRow part = from_totals(totals);
        part.knows_roles = false;
        add({totals.name}, {totals.name}, totals.total_ms, part);
      }
      return;
    }
    const Conversions conversions(profile.trace, profile.nesting, profile.steps);
    std::vector<Role> roles(profile.trace.descriptors.size(), Role::Unknown);
    for (const Conversion& conversion : conversions.all)
      roles[profile.trace.events.subject[conversion.event]] = conversion.role;
    Identities identities(profile.trace);
    PrimitiveCosts all;
    const auto layer_names = layers != nullptr
                                 ? std::optional(layers->names_for(side, profile, conversions))
                                 : std::nullopt;
    for (Group& group : group_events(profile, result_->keys, {.steady_only = result_->is_per_step},
                                     {true, layer_names ? &*layer_names : nullptr})) {
      std::vector<std::string> identity;
      for (size_t i = 0; i < group.names.size(); ++i)
        identity.push_back(identities.of(result_->keys[i], group.names[i]));
      // A table has only the names to go by.
      if (!all_have_events_) identity = {group.label()};
      auto& call_ms = add(identity, group.names, group.costs.total_ms.value(),
                          from_group(profile.trace, group, roles))
                          .call_ms[side];
      call_ms.insert(call_ms.end(), group.costs.call_ms.begin(), group.costs.call_ms.end());
      all.add(group.costs.primitives);
    }
    if (all_have_creations_ && all.create_calls > 0 && !sums_ops(profile, result_->keys))
      add_creations(profile.trace, all);
  }

 private:
  double weight() const { return per_step_ / static_cast<double>((*sides_)[side_].size()); }

  /// An op's time includes its creations, and an execution's does not.
  void add_creations(const Trace& trace, const PrimitiveCosts& all) {
    const std::vector<std::string> name{"(primitive creation)"};
    add(name, name, all.create_ms.value(),
        {.is_present = true,
         .calls = static_cast<double>(all.create_calls) * weight(),
         .misses = all.knows_cache(trace)
                       ? std::optional(static_cast<double>(all.misses) * weight())
                       : std::nullopt});
  }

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

  AlignedRow& add(const std::vector<std::string>& identity, const std::vector<std::string>& names,
                  double ms, const SideOfRow& part) {
    const auto [entry, added] = rows_.try_emplace(identity, result_->rows.size());
    if (added) {
      result_->rows.push_back(summed({}, *sides_, ""));
      result_->rows.back().names = names;
    }
    SideOfRow& own = result_->rows[entry->second].sides[side_];
    own.add(part);
    own.run_ms[run_] += ms * per_step_;
    return result_->rows[entry->second];
  }

  const std::array<Runs, 2>* sides_;
  Alignment* result_;
  bool all_have_events_, all_have_creations_;
  std::map<std::vector<std::string>, size_t> rows_;
  size_t side_ = 0, run_ = 0;
  double per_step_ = 1;
};

}  // namespace

void SideOfRow::add(const SideOfRow& other) {
  for (size_t i = 0; i < other.run_ms.size(); ++i) run_ms[i] += other.run_ms[i];
  is_present |= other.is_present;
  knows_roles &= other.knows_roles;
  has_folded_bias |= other.has_folded_bias;
  fusions.insert(other.fusions.begin(), other.fusions.end());
  for (const auto amount : {&SideOfRow::calls, &SideOfRow::compute_calls, &SideOfRow::reorder_ms,
                            &SideOfRow::misses, &SideOfRow::create_ms}) {
    add_known(this->*amount, other.*amount);
  }
  for (size_t i = 0; i < reorder_ms_by_role.size(); ++i)
    reorder_ms_by_role[i] += other.reorder_ms_by_role[i];
  for (const auto traits :
       {&SideOfRow::kinds, &SideOfRow::impls, &SideOfRow::layouts, &SideOfRow::types}) {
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
  const auto has_ops = [](const Profile* run) {
    return run->trace.is_summary() || run->nesting.has_ops();
  };
  const auto has_primitives = [](const Profile* run) {
    return run->trace.has_compute || run->trace.facts.source == Source::OwnCsv;
  };
  if (keys.empty()) {
    keys = {in_all(sides, has_ops) ? GroupKey::Op : GroupKey::Primitive};
    if (keys[0] == GroupKey::Primitive && !in_all(sides, has_primitives)) {
      throw Error(
          "one input has ops only and another has primitives only, so no row is in both; "
          "`opscope record` captures ops and primitives together");
    }
  }
  for (const GroupKey key : keys) {
    in_all(sides, [&](const Profile* run) {
      if (info(key).of_primitive && has_events(run))
        run->trace.require_primitives(fmt::format("--by {}", info(key).name));
      return true;
    });
  }
  Alignment result{
      keys, std::ranges::count(keys, GroupKey::Step) == 0 &&
                in_all(sides, [](const Profile* run) { return run->steps.steady_count() > 0; })};
  if (result.is_per_step) {
    Runs all = sides[0];
    all.insert(all.end(), sides[1].begin(), sides[1].end());
    result.step_mismatch = find_step_mismatch(all);
    result.is_per_step = !result.step_mismatch;
  }
  std::optional<LayerMatching> layers;
  if (in_all(sides, has_events) && std::ranges::count(keys, GroupKey::Layer) > 0 &&
      !share_layer_names(*sides[0].front(), *sides[1].front())) {
    layers.emplace(*sides[0].front(), *sides[1].front());
  }
  Aligner aligner(sides, result);
  for (size_t side = 0; side < 2; ++side) {
    for (size_t run = 0; run < sides[side].size(); ++run)
      aligner.add_run(side, run, layers ? &*layers : nullptr);
  }
  keep_folded_biases_only(sides, result.rows);
  return result;
}

}  // namespace opscope::comparison
