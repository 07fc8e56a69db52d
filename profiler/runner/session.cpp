#include "profiler/runner/session.hpp"

#include <opscope/opscope.h>

#include <cstring>

#include "profiler/runner/engine/compiler.hpp"
#include "profiler/runner/engine/library.hpp"
#include "profiler/runner/engine/placement.hpp"
#include "profiler/runner/measuring/plan.hpp"
#include "profiler/runner/training/backward.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {

namespace {

/// Between a tensor as the program holds it and a dense one.
void transfer(Device& device, const Produced& value, void* dense, bool into_program) {
  void* held = value.placed.storage->data;
  if (value.placed.desc == plain_for(value.type)) {
    std::memcpy(into_program ? held : dense, into_program ? dense : held, value.type.bytes());
    return;
  }
  dnnl::memory from(value.placed.desc, device.engine, held);
  dnnl::memory to(plain_for(value.type), device.engine, dense);
  if (into_program) std::swap(from, to);
  dnnl::reorder(from, to).execute(device.stream, from, to);
  device.stream.wait();
}

}  // namespace

struct Session::State {
  struct Compiled {
    std::unique_ptr<Program> program;
    std::shared_ptr<Tensor> target;
    std::vector<std::string> output_names;
  };
  Settings::Cache cache;
  Device device;
  dnnl::memory arena;
  Variables variables;
  std::vector<Compiled> batches;
  Fallbacks fallbacks;
};

Session::Session(const Graph& graph, const std::vector<Batch>& batches, const Settings& settings)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.cache = settings.cache;
  in_context(graph.name, [&] {
    DerivedConstants derived;
    size_t arena_bytes = 0;
    for (const auto& [feeds, is_evaluation] : batches) {
      const bool trains = settings.optimizer && !is_evaluation;
      BoundGraph bound = bind_graph(graph, feeds, derived, trains);
      State::Compiled& compiled = state.batches.emplace_back();
      if (settings.optimizer)
        compiled.target =
            add_training(bound, state.variables, trains ? &*settings.optimizer : nullptr);
      compiled.output_names = bound.output_names;
      Settings planned = settings;
      Choices choices;
      if (settings.layout == Settings::Layout::Auto) {
        choices = plan_layouts(bound, feeds, settings, derived).choices;
        planned.layout = Settings::Layout::Propagate;
      }
      compiled.program = compile(std::move(bound), feeds, planned, state.device, derived,
                                 state.fallbacks, choices);
      arena_bytes = std::max(arena_bytes, compiled.program->lay_out());
    }
    state.arena = state.device.allocate(arena_bytes);
  });
  for (const auto& batch : state.batches)
    batch.program->bind(state.device, static_cast<char*>(state.arena.get_data_handle()));
}

Session::~Session() = default;

void Session::step(size_t batch) {
  State& state = *state_;
  const StepScope scope;
  state.batches[batch].program->run(state.device, state.cache);
  if (state.cache == Settings::Cache::Clear) {
    const OpScope clearing("ClearCache");
    clear_primitive_cache();
  }
}

void Session::inspect(size_t batch, const std::function<void(NodeResults&)>& inspect) {
  Device& device = state_->device;
  state_->batches[batch].program->run(device, state_->cache, [&](const Instruction& instruction) {
    NodeResults results{instruction.op, instruction.layer, instruction.stage};
    std::vector<const Produced*> shown;
    for (const Produced& value : instruction.produced) {
      if (!value.type.is_held_as_float() || value.type.count() == 0) continue;
      auto tensor = std::make_shared<Tensor>(value.type);
      transfer(device, value, tensor->data(), false);
      results.values.emplace_back(value.unfused_id, tensor);
      shown.push_back(&value);
    }
    if (shown.empty()) return;
    const auto before = results.values;
    inspect(results);
    for (size_t i = 0; i < shown.size(); ++i) {
      if (results.values[i] != before[i])
        transfer(device, *shown[i], const_cast<void*>(results.values[i].second->data()), true);
    }
  });
}

Tensor& Session::target(size_t batch) { return *state_->batches[batch].target; }

const std::vector<std::string>& Session::output_names(size_t batch) const {
  return state_->batches[batch].output_names;
}

const TensorType& Session::output_type(size_t batch, size_t index) const {
  return state_->batches[batch].program->outputs[index].second.type;
}

Tensor Session::output(size_t batch, size_t index) const {
  const auto& [storage, value] = state_->batches[batch].program->outputs[index];
  if (value.deferred) return **value.deferred;
  const TensorType& type = value.type;
  Tensor tensor(type);
  if (type.bytes() > 0) std::memcpy(tensor.data(), storage->data, type.bytes());
  return tensor;
}

std::map<std::string, SharedTensor> Session::variables() const {
  std::map<std::string, SharedTensor> tensors;
  for (const auto& [name, variable] : state_->variables) tensors[name] = variable.value;
  return tensors;
}

std::set<std::string> Session::warnings() const {
  std::set<std::string> all;
  for (const auto& batch : state_->batches)
    all.insert(batch.program->warnings.begin(), batch.program->warnings.end());
  return all;
}

std::string Session::fallbacks() const {
  std::map<std::string, std::vector<std::string>> ops_by_reason;
  for (const auto& [key, layers] : state_->fallbacks) {
    ops_by_reason[key.second].push_back(fmt::format("{} x{}", key.first, layers.size()));
  }
  std::vector<std::string> parts;
  for (const auto& [reason, ops] : ops_by_reason)
    parts.push_back(fmt::format("{} ({})", join(ops, ", "), reason));
  return join(parts, "; ");
}

}  // namespace opscope::runner
