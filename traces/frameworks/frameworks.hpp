#pragma once

// What the frameworks' op names mean, and how the frameworks differ. Other code asks for an op's
// class or a framework's trait, and never for a name.

#include "traces/model/trace.hpp"

namespace opscope {

/// What an op of its own does to a tensor's layout, as far as its label tells.
struct LayoutChange {
  /// Into the layout that the kernels prefer, or out of it.
  enum class Way : uint8_t { Other, Entry, Exit, Retype };
  Way way = Way::Other;
  std::string from, to;  ///< empty if unknown
  std::string producer_layer, consumer_layer;
};

struct FrameworkTraits {
  /// Nothing if the name is not one that it knows.
  std::optional<OpMeaning> (*meaning_of)(std::string_view name) = nullptr;
  bool (*is_eager)(const Label& op) = nullptr;
  LayoutChange (*layout_change_of)(const Label& op) = nullptr;
  /// Makes the label of what the recorder saw, and says whether that is an op or only holds ops.
  EventKind (*read_recorded_op)(Label& op) = nullptr;
  /// What to say where its model was called, and none of its ops was seen.
  std::string_view why_no_ops;

  bool has_own_kernels_only = false;  ///< it holds no oneDNN
  bool eager_ops_skip_onednn = false;
  bool calls_modules = false;          ///< a call that is recorded may be of a part of a model
  bool runs_fixed_program = false;     ///< each call runs the same ops, which have no names
  bool creates_on_every_call = false;  ///< whatever its user does
  bool starts_with_one_thread = false;
  bool pins_callers = false;       ///< during a call, to as many CPUs as it was given threads
  bool callers_join_pool = false;  ///< each caller computes too, beside the workers that all share
  bool spins_after_calls = false;  ///< each compiled model has a pool, whose threads stay busy
  bool has_own_products = false;   ///< which could run on oneDNN in their place
  bool packs_on_every_call = false;  ///< and keeps its tensors plain, unless it is told otherwise
  /// It keeps primitives, packed weights and buffers for each of the last few input shapes.
  bool caches_by_shape = false;
};

/// Each is in the file of its framework's names.
extern const FrameworkTraits kPytorchTraits, kTensorflowTraits, kRunnerTraits, kPaddleTraits,
    kOnnxruntimeTraits, kOpenvinoTraits;

const FrameworkTraits& traits_of(Framework framework);
inline const FrameworkTraits& main_traits(const Facts& facts) {
  return traits_of(facts.main_framework().framework);
}

/// For a name whose framework is unknown.
OpMeaning meaning_of(std::string_view op_name);
/// Fills in the meaning of every label.
void classify_ops(Trace& trace);
LayoutChange layout_change_of(const Trace& trace, const Label& op);

/// Without its framework's prefix, for where room is short.
std::string_view short_op_name(std::string_view name);
/// A guess from the parts of a name, which may be that of an op, a layer or a primitive of any
/// framework.
bool suggests_fusible_op(std::string_view name);

}  // namespace opscope
