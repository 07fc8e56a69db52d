// Rebuilds a recorded step under each scenario, and races them. docs/advice.md gives the method.

#include <omp.h>

#include <algorithm>

#include "layouts/layout.hpp"
#include "layouts/replay_script.hpp"
#include "profiler/runner/measuring/measuring.hpp"
#include "profiler/runner/measuring/race.hpp"
#include "profiler/runner/measuring/recorded_spec.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

using Layouts = Scenario::Layouts;
using Part = ReplayScript::Part;

constexpr double kReplaySeconds = 10;

std::optional<Desc> desc_of(const TensorDesc* tensor) {
  if (tensor == nullptr || tensor->is_view || element_count(tensor->dims) > 1e12)
    return std::nullopt;
  return tagged_desc(tensor->dims, tensor->type.text, tensor->tag);
}

/// Memory that outlasts a step. All scenarios share it, as it holds only zeros, which take the same
/// time as any normal number.
class PersistentMemory {
 public:
  explicit PersistentMemory(const Device& device) : device_(&device) {}
  Placed place(Program& program, size_t item, int number, const Desc& desc) {
    dnnl::memory& memory = held_[{item, number, desc.get_size()}];
    if (!memory) memory = device_->allocate(desc.get_size());
    return {program.add_storage(desc.get_size(), memory.get_data_handle()), desc};
  }

 private:
  const Device* device_;
  std::map<std::tuple<size_t, int, size_t>, dnnl::memory> held_;
};

/// What became of one execution in one scenario.
struct RebuiltItem {
  std::optional<size_t> call;
  std::vector<size_t> added;
  bool is_dropped = false, is_changed = false;
  std::string mismatch;
};

struct DescribedCall {
  Call call;
  dnnl::primitive_desc_base primitive;
};

class Rebuilder {
 public:
  /// `baseline` is null for the scenario that is as recorded.
  Rebuilder(const ReplayScript& script, const Scenario& scenario,
            const std::vector<RebuiltItem>* baseline, const Device& device,
            PersistentMemory& persistent)
      : items(script.items.size()),
        script_(&script),
        scenario_(&scenario),
        baseline_(baseline),
        device_(&device),
        persistent_(&persistent) {
    for (size_t i = 0; i < script.items.size(); ++i) {
      if (script.items[i].part == Part::WeightReorder)
        weight_reorders_[script.items[i].consumer] = i;
    }
    for (current_ = 0; current_ < script.items.size(); ++current_) {
      try {
        script.items[current_].part == Part::Compute ? add_compute() : add_reorder();
      } catch (const dnnl::error&) {
        items[current_].mismatch = "this oneDNN cannot run it";
      } catch (const Error& error) {
        items[current_].mismatch = error.what();
      }
    }
  }

  Program program;
  std::vector<RebuiltItem> items;

 private:
  const Descriptor& descriptor(size_t item) const { return script_->items[item].descriptor; }
  bool changes_layouts() const { return scenario_->layouts != Layouts::Recorded; }
  std::string type_in_scenario(const TensorDesc& tensor) const {
    if (scenario_->kind == Scenario::Kind::Bf16) return "bf16";
    return scenario_->kind == Scenario::Kind::Int8 ? "s8" : tensor.type.text;
  }

  /// A trace does not say which tensor is read, so it is the latest of those sizes. One that no
  /// primitive made came from an op outside oneDNN, in whichever layout is wanted.
  const Placed* latest(const Dims& dims, size_t age = 0) const {
    const auto found = made_.find(dims);
    return found != made_.end() && age < found->second.size()
               ? &found->second[found->second.size() - 1 - age]
               : nullptr;
  }

  Placed read(const Desc& desc, size_t age = 0) {
    const Placed* held = latest(dims_of(desc), age);
    if (held != nullptr && held->desc == desc) return *held;
    if (held == nullptr || !changes_layouts() || age > 0) return program.fresh(desc);
    const Placed converted = write(program.add_reorder(*device_, *held, program.fresh(desc)));
    items[current_].added.push_back(program.calls.size() - 1);
    return converted;
  }

  Placed write(const Placed& placed) { return made_[dims_of(placed.desc)].emplace_back(placed); }

  void add_reorder() {
    const auto& [part, d, consumer] = script_->items[current_];
    RebuiltItem& rebuilt_item = items[current_];
    if (part == Part::WeightReorder) {
      rebuilt_item.is_dropped = scenario_->packs_weights;
      rebuilt_item.mismatch = "its kernel is not replayed";
      return;  // it goes with its kernel, which decides the layout
    }
    const auto from = desc_of(d.source()), to = desc_of(d.destination());
    if (!from || !to) throw Error("this oneDNN does not know its layouts");
    if (contains(d.attributes.text, "scale") || contains(d.attributes.text, "zero") ||
        contains(d.attributes.text, "post"))
      throw Error("its attributes are not replayed");
    rebuilt_item.is_dropped = changes_layouts() && part != Part::OtherReorder;
    if (!rebuilt_item.is_dropped) {
      const Placed* held = latest(dims_of(*from));
      replay_reorder(current_,
                     held != nullptr && held->desc == *from ? *held : program.fresh(*from), *to);
      if (!changes_layouts()) write(program.calls.back().arguments[1].second);
    } else if (part == Part::BorderReorder && Layout::parse(d.source()->tag)->is_row_major()) {
      write(program.fresh(*from));
    } else if (part == Part::BorderReorder) {
      read(*to);
    }
  }

  Placed replay_reorder(size_t item, const Placed& from, const Desc& to) {
    const Placed result = program.add_reorder(*device_, from, program.fresh(to));
    items[item].call = program.calls.size() - 1;
    note_implementation(item, program.calls.back().describe());
    return result;
  }

  void note_implementation(size_t item, const dnnl::primitive_desc_base& primitive) {
    const std::string impl = primitive.impl_info_str();
    items[item].mismatch = impl == descriptor(item).impl.text
                               ? ""
                               : fmt::format("{} replays on {}", descriptor(item).impl.text, impl);
  }

  /// An empty tag keeps the recorded one.
  DescribedCall describe(const RecordedSpec& r, const std::string& data_tag,
                         const std::string& weights_tag, bool retypes) const {
    const auto desc = [&](const TensorDesc& tensor, const std::string& tag, bool is_retyped) {
      const bool applies =
          !tag.empty() && (tag == "any" || tensor.dims.size() == r.sources[0].dims.size());
      const auto made =
          tagged_desc(tensor.dims, is_retyped ? type_in_scenario(tensor) : tensor.type.text,
                      applies ? tag : tensor.tag);
      if (!made)
        throw Error("this oneDNN does not know {} in {}", tensor.type.text, tensor.layout());
      return *made;
    };
    std::vector<Argument> inputs;
    for (const TensorDesc& source : r.sources)
      inputs.push_back({first_source_number(r.spec) + static_cast<int>(inputs.size()),
                        desc(source, data_tag, retypes)});
    if (r.weights) inputs.push_back({DNNL_ARG_WEIGHTS, desc(*r.weights, weights_tag, retypes)});
    if (r.bias) inputs.push_back({DNNL_ARG_BIAS, desc(*r.bias, "", false)});
    if (r.affine_size > 0) inputs.push_back({DNNL_ARG_SHIFT, plain_desc({r.affine_size})});
    const bool follows = !data_tag.empty() && !r.spec.has_weights() && !r.spec.is_backward();
    Call call{.describe = [engine = device_->engine, spec = r.spec, inputs,
                           result = desc(r.result, follows ? "any" : data_tag, retypes)] {
      return describe_primitive(engine, spec, inputs, result);
    }};
    return {call, call.describe()};
  }

  /// Another version may pack weights otherwise for the same kernel.
  DescribedCall as_recorded(const RecordedSpec& r) const {
    try {
      DescribedCall exact = describe(r, "", "", false);
      if (!r.weights || exact.primitive.impl_info_str() == descriptor(current_).impl.text)
        return exact;
    } catch (const std::exception&) {
      if (!r.weights) throw;
    }
    return describe(r, "", "any", false);
  }

  std::string data_tag(const RecordedSpec& r) const {
    const Dims& dims = r.sources[0].dims;
    if (r.spec.is_product() || dims.size() < 3 || dims.size() > 5) return "";
    const bool is_last = scenario_->layouts == Layouts::ChannelsLast;
    if (r.spec.is_convolution())
      return is_last                                              ? channels_last_tag(dims.size())
             : is_blocked(r.result) && !scenario_->changes_type() ? ""
                                                                  : "any";
    if (is_last && r.spec.is_spatial()) return channels_last_tag(dims.size());
    const Placed* held = latest(dims);
    if (held == nullptr) return "";

    for (const std::string& tag : activation_tags(dims.size())) {
      if (tagged_desc(dims, type_in_scenario(r.sources[0]), tag) == held->desc) return tag;
    }
    return "";
  }

  /// What a scenario cannot run on a fast kernel stays as it was.
  DescribedCall in_scenario(const RecordedSpec& r) {
    const bool retypes = scenario_->changes_type();
    if (changes_layouts() && (*baseline_)[current_].mismatch.empty()) {
      try {
        const bool repacks = r.spec.is_convolution() || retypes;
        DescribedCall changed = describe(r, data_tag(r), repacks ? "any" : "", retypes);
        const bool is_slow = Implementation(changed.primitive.impl_info_str()).is_reference &&
                             !descriptor(current_).impl.is_reference;
        items[current_].is_changed = !is_slow;
        if (!is_slow) return changed;
      } catch (const std::exception&) {
        return as_recorded(r);
      }
    }
    return as_recorded(r);
  }

  Placed weights(const RecordedSpec& r, const Desc& desc) {
    const auto reorder = weight_reorders_.find(current_);
    const bool was_reordered = reorder != weight_reorders_.end();
    // Blocked weights that no reorder fed were packed ahead of time.
    const bool is_packed = scenario_->packs_weights ||
                           (!was_reordered && (is_blocked(*r.weights) || !changes_layouts()));
    TensorDesc stored = was_reordered ? *descriptor(reorder->second).source() : *r.weights;
    const bool becomes_channels_last = script_->weights_follow_layout &&
                                       scenario_->layouts == Layouts::ChannelsLast &&
                                       r.spec.is_convolution() && !is_blocked(stored);
    if (becomes_channels_last)
      stored.tag =
          channels_last_tag(stored.dims.size(), stored.dims.size() - r.sources[0].dims.size() + 1);
    const auto from = desc_of(&stored);
    if (was_reordered && !from)
      items[reorder->second].mismatch = "this oneDNN does not know its layouts";
    if (is_packed || !from || (!was_reordered && *from == desc))
      return persistent_->place(program, current_, DNNL_ARG_WEIGHTS, desc);
    const Placed source = persistent_->place(program, current_, DNNL_ARG_WEIGHTS, *from);
    if (was_reordered && !items[current_].is_changed)
      return replay_reorder(reorder->second, source, desc);
    if (was_reordered) items[reorder->second].is_dropped = true;
    if (*from == desc) return source;
    const Placed packed = program.add_reorder(*device_, source, program.fresh(desc));
    items[current_].added.push_back(program.calls.size() - 1);
    return packed;
  }

  void add_compute() {
    const RecordedSpec r = recorded_spec(descriptor(current_));
    DescribedCall described = in_scenario(r);
    Call& call = described.call;
    const dnnl::primitive_desc_base& primitive = described.primitive;
    const auto add = [&](int number, const auto& place) {
      if (const Desc desc = chosen_desc(primitive, number); desc.get_size() > 0)
        call.arguments.emplace_back(number, place(desc));
    };
    const auto persistent = [&](int number) {
      add(number,
          [&](const Desc& desc) { return persistent_->place(program, current_, number, desc); });
    };
    // A backward pass reads what the forward pass left long ago.
    for (size_t i = 0; i < r.sources.size(); ++i) {
      const int number = first_source_number(r.spec) + static_cast<int>(i);
      r.spec.is_backward() ? persistent(number) : add(number, [&](const Desc& desc) {
        return read(desc, r.sources[i].dims == r.sources[0].dims ? i : 0);
      });
    }
    add(DNNL_ARG_DIFF_DST, [&](const Desc& desc) { return read(desc); });
    if (r.weights) add(DNNL_ARG_WEIGHTS, [&](const Desc& desc) { return weights(r, desc); });
    for (const int number :
         {DNNL_ARG_BIAS, DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN, DNNL_ARG_VARIANCE,
          DNNL_ARG_WORKSPACE, DNNL_ARG_DIFF_BIAS, DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT})
      persistent(number);
    for (const int number : {r.spec.is_backward() ? DNNL_ARG_DIFF_SRC : DNNL_ARG_DST,
                             r.weights ? DNNL_ARG_DIFF_WEIGHTS : 0}) {
      if (number != 0) add(number, [&](const Desc& desc) { return write(program.fresh(desc)); });
    }
    note_implementation(current_, primitive);
    // A reference kernel in place of a fast one could take minutes, and tells nothing.
    if (!items[current_].mismatch.empty() && Implementation(primitive.impl_info_str()).is_reference)
      return;
    program.add_primitive(std::move(call), primitive);
    items[current_].call = program.calls.size() - 1;
  }

  const ReplayScript* script_;
  const Scenario* scenario_;
  const std::vector<RebuiltItem>* baseline_;
  const Device* device_;
  PersistentMemory* persistent_;
  std::map<size_t, size_t> weight_reorders_;  ///< by consumer
  std::map<Dims, std::vector<Placed>> made_;
  size_t current_ = 0;
};

}  // namespace

ReplayTimes replay(const ReplayScript& script) {
  const Device device;
  PersistentMemory persistent(device);
  std::deque<Rebuilder> rebuilt;
  std::vector<Entrant> entrants;
  for (const Scenario& scenario : script.scenarios) {
    omp_set_num_threads(scenario.threads);  // a primitive is made for a number of threads
    rebuilt.emplace_back(script, scenario, rebuilt.empty() ? nullptr : &rebuilt.front().items,
                         device, persistent);
    entrants.push_back({&rebuilt.back().program, scenario.threads});
  }
  const auto times = race(entrants, device, Settings::Cache::Keep, kReplaySeconds);
  ReplayTimes answer(rebuilt.size());
  for (size_t i = 0; i < rebuilt.size(); ++i) {
    for (const RebuiltItem& rebuilt_item : rebuilt[i].items) {
      ReplayedItem item{.is_dropped = rebuilt_item.is_dropped && !rebuilt_item.call,
                        .is_changed = rebuilt_item.is_changed};
      if (rebuilt_item.call) item.ms = times[i][*rebuilt_item.call];
      for (const size_t call : rebuilt_item.added) item.added_ms += times[i][call];
      if (!rebuilt_item.mismatch.empty()) item.mismatch = rebuilt_item.mismatch;
      answer[i].push_back(std::move(item));
    }
  }
  return answer;
}

}  // namespace opscope::runner
