#pragma once

// A model compiled for one set of input shapes: a list of calls on buffers that are laid out once.

#include <deque>

#include "profiler/runner/engine/bound_graph.hpp"
#include "profiler/runner/engine/primitives.hpp"
#include "profiler/runner/engine/settings.hpp"

namespace opscope::runner {

struct Storage {
  /// Weights and inputs have their own memory. The rest share an arena while their lives differ.
  void* data = nullptr;
  size_t bytes = 0;
  size_t first_call = SIZE_MAX, last_call = 0;
  size_t arena_offset = 0;
};

/// A tensor in a storage.
struct Placed {
  Storage* storage = nullptr;
  Desc desc;  ///< empty for what only reference kernels can read
};

/// Weights in a kernel's layout, reordered on first use and kept.
struct PackedWeights {
  const void* source;
  Desc from, to;
  dnnl::memory memory;
  bool is_filled = false;
};

struct Call {
  std::vector<std::pair<int, Placed>> arguments;
  /// For a primitive.
  std::function<dnnl::primitive_desc_base()> describe;
  PackedWeights* fills = nullptr;
  /// It gets another node's result into the layout that this one reads.
  bool is_conversion = false;
  /// For a reference kernel; its arguments are its inputs, then its outputs.
  Kernel kernel;
  size_t input_count = 0;

  dnnl::primitive primitive;
  std::vector<dnnl::memory> memories;
  std::vector<dnnl_exec_arg_t> handles;
  Io io;
};

/// The layouts that a forward primitive was asked for, which its backward passes are asked for too.
struct RequestedLayouts {
  std::vector<Argument> inputs;
  Desc result;
  Placed workspace;
};

/// A computed value or an input, in the layout that a node takes it in.
struct Read {
  ValueId id;
  Desc desc;
  Desc held;  ///< as it was made
  bool operator==(const Read& other) const { return id == other.id && desc == other.desc; }
};

struct Produced {
  ValueId id;
  TensorType type;
  Placed placed;
  ValueId unfused_id = id;  ///< of the same elements, had their node not absorbed a view
};

/// One node's calls. Neighbours with the same op and layer are recorded as one op.
struct Instruction {
  std::string op, layer;
  size_t first_call = 0, end_call = 0;
  BoundNode::Stage stage = BoundNode::Stage::Forward;
  std::vector<Produced> produced;
  bool continues_op = false;
  std::vector<Read> reads;
  /// For a primitive.
  std::optional<RequestedLayouts> requested;
  std::string impl;
};

/// What the programs of all input shapes share.
struct Device {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  std::deque<PackedWeights> packed_weights;
  /// 8-bit constants, a byte each, by the tensors that hold them as floats.
  std::map<SharedTensor, std::string> narrowed;

  dnnl::memory allocate(size_t bytes) const;
};

class Program {
 public:
  Storage* add_storage(size_t bytes, const void* data = nullptr);
  Placed fresh(const Desc& desc) { return {add_storage(desc.get_size()), desc}; }
  void add_call(Call call);
  /// With the scratchpad that it needs.
  void add_primitive(Call call, const dnnl::primitive_desc_base& primitive);
  /// Returns `to`.
  Placed add_reorder(const Device& device, const Placed& from, const Placed& to,
                     PackedWeights* fills = nullptr);
  void add_instruction(Instruction instruction);

  /// Gives each arena storage its offset, and returns the arena's size.
  size_t lay_out();
  void bind(const Device& device, char* arena);
  void run(const Device& device, Settings::Cache cache,
           const std::function<void(const Instruction&)>& after = {});

  /// Runs it unmarked, and gives each call's time in ms.
  std::vector<double> time(const Device& device, Settings::Cache cache);

  std::vector<Instruction> instructions;
  std::vector<Read> output_reads;
  std::vector<Call> calls;
  std::vector<std::pair<Storage*, KnownValue>> outputs;
  std::set<std::string> warnings;
  /// Keeps the weights and inputs that storages point into.
  std::vector<SharedTensor> tensors;

 private:
  std::deque<Storage> storages_;
};

}  // namespace opscope::runner
