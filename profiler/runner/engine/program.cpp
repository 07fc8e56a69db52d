#include "profiler/runner/engine/program.hpp"

#include <opscope/opscope.h>

#include <algorithm>
#include <chrono>

namespace opscope::runner {
namespace {

constexpr size_t kAlignment = 64;

void execute(Call& call, const Device& device, Settings::Cache cache) {
  if (call.kernel) return call.kernel(call.io);
  if (call.fills != nullptr && std::exchange(call.fills->is_filled, true)) return;
  if (!call.primitive || cache != Settings::Cache::Keep)
    call.primitive = dnnl::primitive(call.describe().get());
  // The C++ wrapper would build a map and a vector on every call.
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(call.primitive.get(), device.stream.get(),
                             static_cast<int>(call.handles.size()), call.handles.data()),
      "could not execute a primitive");
  if (cache != Settings::Cache::Keep) call.primitive = {};
}

}  // namespace

dnnl::memory Device::allocate(size_t bytes) const {
  require_memory(static_cast<double>(bytes), "the model's tensors");
  dnnl::memory memory({{static_cast<int64_t>(bytes + kAlignment)},
                       dnnl::memory::data_type::u8,
                       dnnl::memory::format_tag::a},
                      engine);
  // Touching it now keeps page faults out of the first step, and makes the next check see it.
  std::fill_n(static_cast<char*>(memory.get_data_handle()), bytes, 0);
  return memory;
}

Storage* Program::add_storage(size_t bytes, const void* data) {
  return &storages_.emplace_back(
      Storage{const_cast<void*>(data), (bytes + kAlignment - 1) / kAlignment * kAlignment});
}

void Program::add_call(Call call) {
  for (const auto& [number, placed] : call.arguments) {
    if (placed.storage == nullptr) continue;
    placed.storage->first_call = std::min(placed.storage->first_call, calls.size());
    placed.storage->last_call = calls.size();
  }
  calls.push_back(std::move(call));
}

void Program::add_instruction(Instruction instruction) {
  const auto place = [](const Instruction& one) { return std::tie(one.op, one.layer); };
  instruction.continues_op =
      (instruction.continues_op || instruction.stage != BoundNode::Stage::Forward) &&
      !instructions.empty() && place(instructions.back()) == place(instruction);
  instruction.first_call = instructions.empty() ? 0 : instructions.back().end_call;
  instruction.end_call = calls.size();
  // What it produced must last until it ends, even if nothing reads it.
  for (const Produced& value : instruction.produced)
    value.placed.storage->last_call = calls.size() - 1;
  instructions.push_back(std::move(instruction));
}

size_t Program::lay_out() {
  for (const auto& [storage, value] : outputs) storage->last_call = SIZE_MAX;
  std::vector<Storage*> waiting;
  for (Storage& storage : storages_) {
    if (storage.data == nullptr) waiting.push_back(&storage);
  }
  std::ranges::stable_sort(waiting, {}, &Storage::first_call);
  // The lowest free place is the one most likely to be in the CPU's cache.
  std::vector<Storage*> live;
  size_t size = 0;
  for (Storage* storage : waiting) {
    std::erase_if(live,
                  [&](const Storage* other) { return other->last_call < storage->first_call; });
    auto next = live.begin();
    for (; next != live.end() && (*next)->arena_offset < storage->arena_offset + storage->bytes;
         ++next) {
      storage->arena_offset = (*next)->arena_offset + (*next)->bytes;
    }
    live.insert(next, storage);
    size = std::max(size, storage->arena_offset + storage->bytes);
  }
  return size;
}

void Program::bind(const Device& device, char* arena) {
  for (Storage& storage : storages_) {
    if (storage.data == nullptr) storage.data = arena + storage.arena_offset;
  }
  for (Call& call : calls) {
    for (const auto& [number, placed] : call.arguments) {
      void* data = placed.storage != nullptr ? placed.storage->data : nullptr;
      if (!call.kernel) {
        call.handles.push_back(
            {number, call.memories.emplace_back(placed.desc, device.engine, data).get()});
      } else if (call.io.inputs.size() < call.input_count) {
        call.io.inputs.push_back(data);
      } else {
        call.io.outputs.push_back(data);
      }
    }
  }
}

std::vector<double> Program::time(const Device& device, Settings::Cache cache) {
  using Clock = std::chrono::steady_clock;
  std::vector<double> times(calls.size());
  Clock::time_point last = Clock::now();
  for (size_t i = 0; i < calls.size(); ++i) {
    execute(calls[i], device, cache);
    const Clock::time_point now = Clock::now();
    times[i] = std::chrono::duration<double, std::milli>(now - std::exchange(last, now)).count();
  }
  return times;
}

void Program::add_primitive(Call call, const dnnl::primitive_desc_base& primitive) {
  if (const Desc scratchpad = primitive.scratchpad_desc(); scratchpad.get_size() > 0)
    call.arguments.emplace_back(DNNL_ARG_SCRATCHPAD, fresh(scratchpad));
  add_call(std::move(call));
}

Placed Program::add_reorder(const Device& device, const Placed& from, const Placed& to,
                            PackedWeights* fills) {
  Call call{{{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}},
            [engine = device.engine, source = from.desc, target = to.desc] {
              return describe_reorder(engine, source, target);
            },
            fills};
  const dnnl::primitive_desc_base primitive = call.describe();
  add_primitive(std::move(call), primitive);
  return to;
}

void Program::run(const Device& device, Settings::Cache cache,
                  const std::function<void(const Instruction&)>& after) {
  std::optional<OpScope> scope;
  for (const Instruction& instruction : instructions) {
    if (!instruction.continues_op) scope.emplace(instruction.op.c_str(), instruction.layer.c_str());
    for (size_t i = instruction.first_call; i < instruction.end_call; ++i)
      execute(calls[i], device, cache);
    if (after) after(instruction);
  }
}

}  // namespace opscope::runner
