#include "profiler/analysis/comparison/alignment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "layouts/conversions.hpp"
#include "layouts/layout.hpp"
#include "profiler/analysis/common/blocks.hpp"
#include "profiler/analysis/common/grouping.hpp"
#include "profiler/analysis/common/requests.hpp"
#include "profiler/analysis/comparison/fused_layers.hpp"
#include "profiler/analysis/comparison/layer_matching.hpp"
#include "profiler/analysis/comparison/replaced_ops.hpp"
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

/// How the names of one side are made to match the other's.
struct Matching {
  std::optional<LayerMatching> layers_by_order;
  std::optional<FusedLayers> layers_by_name;
  size_t depth = 0;
  std::map<std::string, std::string> replaced_ops;

  std::optional<EventNames> layers_of(size_t side, const Profile& run,
                                      const Conversions& conversions) const {
    if (layers_by_name)
      return renamed_layers(
          run, [&](const std::string& layer) { return layers_by_name->name_of(layer, depth); });
    if (!layers_by_order) return std::nullopt;
    return layers_by_order->names_for(side, run, conversions);
  }
};

Matching matching_for(const std::array<Runs, 2>& sides, const std::vector<GroupKey>& keys,
                      size_t depth) {
  const Profile &before = *sides[0].front(), &after = *sides[1].front();
  const bool is_by_op = std::ranges::count(keys, GroupKey::Op) > 0;
  const bool is_by_layer =
      in_all(sides, has_events) && std::ranges::count(keys, GroupKey::Layer) > 0;
  Matching matching{.depth = depth};
  if (!is_by_op && !is_by_layer) return matching;
  const std::array ops{ops_of_one_step(before), ops_of_one_step(after)};
  if (is_by_op) matching.replaced_ops = replaced_ops(ops[0], ops[1]);
  if (is_by_layer && share_layer_names(before, after)) {
    matching.layers_by_name.emplace(ops[0], ops[1]);
  } else if (is_by_layer) {
    matching.layers_by_order.emplace(before, after, depth);
  }
  return matching;
}

class Aligner {
 public:
  Aligner(const std::array<Runs, 2>& sides, const Matching& matching, Alignment& result)
      : sides_(&sides),
        matching_(&matching),
        result_(&result),
        all_have_events_(in_all(sides, has_events)),
        all_have_creations_(
            in_all(sides, [](const Profile* run) { return run->trace.has_creations; })) {}

  void add_run(size_t side, size_t run) {
    const Profile& profile = *(*sides_)[side][run];
    side_ = side;
    run_ = run;
    per_step_ = result_->is_per_step ? 1.0 / profile.steps.steady_count() : 1;
    if (profile.trace.is_summary()) {
      for (const Totals& totals : grouped_totals(profile.trace, result_->keys)) {
        SideOfRow part = from_totals(totals);
        part.knows_roles = false;
        std::vector names{totals.name};
        if (result_->keys.size() == 1) use_old_op_name(names, part);
        add(names, names, totals.total_ms, part);
      }
      return;
    }
    const Conversions conversions(profile.trace, profile.nesting, profile.steps);
    std::vector<Role> roles(profile.trace.descriptors.size(), Role::Unknown);
    for (const Conversion& conversion : conversions.all)
      roles[profile.trace.events.subject[conversion.event]] = conversion.role;
    Identities identities(profile.trace);
    PrimitiveCosts all;
    const auto layer_names = matching_->layers_of(side, profile, conversions);
    const bool of_ops = sums_ops(profile, result_->keys);
    listed_ms_ = 0;
    for (Group& group :
         group_events(profile, result_->keys, {.steady_only = result_->is_per_step},
                      {true, layer_names ? &*layer_names : nullptr, !conversions.ops.empty()})) {
      SideOfRow part = from_group(profile.trace, group, roles);
      if (!of_ops) part.creation_ms = 0;
      if (of_ops && !conversions.ops.empty())
        part.conversion_ms = part.conversion_ms.value_or(0) +
                             weight() * ms_in_conversion_ops(profile, conversions, group);
      use_old_op_name(group.names, part);
      std::vector<std::string> identity;
      for (size_t i = 0; i < group.names.size(); ++i)
        identity.push_back(identities.of(result_->keys[i], group.names[i]));
      // A table has only the names to go by.
      if (!all_have_events_) identity = {group.label()};
      auto& call_ms = add(identity, group.names, group.costs.total_ms.value(), part).call_ms[side];
      call_ms.insert(call_ms.end(), group.costs.call_ms.begin(), group.costs.call_ms.end());
      all.add(group.costs.primitives);
    }
    if (all_have_creations_ && all.create_calls > 0 && !of_ops) add_creations(profile.trace, all);
    if (result_->adds_up_to_step) add_rest_of_step(profile, of_ops);
  }

 private:
  double weight() const { return per_step_ / static_cast<double>((*sides_)[side_].size()); }

  void use_old_op_name(std::vector<std::string>& names, SideOfRow& part) const {
    const auto key = std::ranges::find(result_->keys, GroupKey::Op);
    if (key == result_->keys.end()) return;
    std::string& name = names[static_cast<size_t>(key - result_->keys.begin())];
    part.op_names = {name};
    const auto old = matching_->replaced_ops.find(name);
    if (side_ == 1 && old != matching_->replaced_ops.end()) name = old->second;
  }

  /// Of those that hold no reorder, whose time is counted already.
  static double ms_in_conversion_ops(const Profile& profile, const Conversions& conversions,
                                     const Group& group) {
    double ms = 0;
    for (const uint32_t call : group.calls) {
      const ConversionOp* op = conversions.op_around(profile.nesting, call);
      if (op != nullptr && op->reorder == kNone) ms += profile.trace.events.duration_ms[call];
    }
    return ms;
  }

  /// Ops on several threads can take longer in all than their step does.
  void add_rest_of_step(const Profile& profile, bool of_ops) {
    constexpr double kRoundingMs = 1e-5;
    const double rest_ms = profile.steps.mean_steady_ms() - listed_ms_;
    const double idle_ms =
        std::min(idle_ms_per_step(profile, request_times(profile)), std::max(rest_ms, 0.0));
    for (const auto& [name, ms] : {std::pair(of_ops ? "(outside ops)" : "(outside oneDNN)",
                                             std::max(rest_ms, 0.0) - idle_ms),
                                   {"(idle)", idle_ms},
                                   {"(overlap of threads)", std::min(rest_ms, 0.0)}}) {
      if (std::abs(ms) < kRoundingMs) continue;
      AlignedRow& row = add({name}, {name}, ms / per_step_, {});
      row.is_work = false;
      for (SideOfRow& side : row.sides) side.is_present = true;
    }
  }

  /// An op's time includes its creations, and an execution's does not.
  void add_creations(const Trace& trace, const PrimitiveCosts& all) {
    const std::vector<std::string> name{"(primitive creation)"};
    add(name, name, all.create_ms.value(),
        {.is_present = true,
         .calls = static_cast<double>(all.create_calls) * weight(),
         .misses = all.knows_cache(trace)
                       ? std::optional(static_cast<double>(all.misses) * weight())
                       : std::nullopt,
         .creation_ms = all.create_ms.value() * weight()});
  }

  SideOfRow from_totals(const Totals& totals) const {
    SideOfRow part{.is_present = true,
                   .calls = scaled(totals.calls, weight()),
                   .compute_calls = std::nullopt,
                   .reorder_ms = scaled(totals.reorder_ms, weight()),
                   .misses = scaled(totals.cache_misses, weight()),
                   .create_ms = scaled(totals.create_ms, weight())};
    part.conversion_ms = part.reorder_ms;
    part.creation_ms = part.create_ms;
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
    listed_ms_ += ms * per_step_;
    return result_->rows[entry->second];
  }

  const std::array<Runs, 2>* sides_;
  const Matching* matching_;
  Alignment* result_;
  bool all_have_events_, all_have_creations_;
  std::map<std::vector<std::string>, size_t> rows_;
  size_t side_ = 0, run_ = 0;
  double per_step_ = 1, listed_ms_ = 0;
};

}  // namespace

void SideOfRow::add(const SideOfRow& other) {
  for (size_t i = 0; i < other.run_ms.size(); ++i) run_ms[i] += other.run_ms[i];
  is_present |= other.is_present;
  knows_roles &= other.knows_roles;
  has_folded_bias |= other.has_folded_bias;
  fusions.insert(other.fusions.begin(), other.fusions.end());
  for (const auto amount :
       {&SideOfRow::calls, &SideOfRow::compute_calls, &SideOfRow::reorder_ms, &SideOfRow::misses,
        &SideOfRow::create_ms, &SideOfRow::conversion_ms, &SideOfRow::creation_ms}) {
    add_known(this->*amount, other.*amount);
  }
  for (size_t i = 0; i < reorder_ms_by_role.size(); ++i)
    reorder_ms_by_role[i] += other.reorder_ms_by_role[i];
  for (const auto traits : {&SideOfRow::kinds, &SideOfRow::impls, &SideOfRow::layouts,
                            &SideOfRow::types, &SideOfRow::op_names}) {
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

Alignment align(const std::array<Runs, 2>& sides, std::vector<GroupKey> keys, size_t depth) {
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
  for (const Runs& side : sides) {
    if (depth > 0) side.front()->trace.require_events("--depth");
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
  result.adds_up_to_step =
      result.is_per_step && in_all(sides, [](const Profile* run) { return run->trace.has_clock; });
  const Matching matching = matching_for(sides, keys, depth);
  Aligner aligner(sides, matching, result);
  for (size_t side = 0; side < 2; ++side) {
    for (size_t run = 0; run < sides[side].size(); ++run) aligner.add_run(side, run);
  }
  keep_folded_biases_only(sides, result.rows);
  return result;
}

}  // namespace opscope::comparison
