#pragma once

#include <cstdint>

namespace opscope {

/// What an op or a range does, whatever its framework calls it. `traces/frameworks/` knows the
/// names.
enum class OpClass : uint8_t {
  Unknown,  ///< taken to be part of the network's arithmetic
  Convolution,
  Product,
  Attention,
  Recurrence,
  Embedding,
  BatchNormalization,
  Normalization,
  Pooling,
  Activation,
  Softmax,
  Resampling,
  Loss,
  /// Views, copies, allocations and simple arithmetic, which also set a model up and update it.
  Utility,
  /// Takes a tensor out of oneDNN's layout for the op that follows.
  LayoutExit,
  /// Reading a number out of a tensor and the like, which comes and goes between steps.
  Bookkeeping,
  Optimizer,
  GradientAccumulation,
  CacheClearing,
  ProfilerStep,
  /// The wait for the next batch.
  InputWait,
  /// An exchange that all the ranks of a job take part in.
  Collective,
  /// A range whose ops a compiler scheduled, and no interpreter.
  CompiledRegion,
  /// Puts the axes in another order, by a copy.
  Transposition,
  /// A node that a graph's compiler put in, to change a tensor's layout or type.
  LayoutConversion,
  /// Builds the pipeline that feeds a model, or takes it down.
  InputSetup,
  /// Turns a request into a model's input: a tokenizer, an image processor.
  Preparation,
  /// A range around all the calls that produce one text.
  Generation,
  /// Loads or compiles a model.
  ModelSetup,
  /// Runs a function's Python to make a graph of it.
  GraphTracing,
};

inline bool sets_up_a_model(OpClass range) {
  return range == OpClass::ModelSetup || range == OpClass::GraphTracing;
}

struct OpMeaning {
  OpClass op_class = OpClass::Unknown;
  /// A convolution or product just before it could do its work as it writes its result.
  bool is_fusible = false;
  bool is_quantized = false;
  bool needs_channels_last = false;  ///< to be vectorised
  bool is_eager = false;             ///< an interpreter starts it, and no graph
  /// Of a call: it is a module's, which may be only a part of the model.
  bool may_be_part = false;
  bool may_change_layout = false;  ///< it copies a tensor, perhaps into another order
};

}  // namespace opscope
