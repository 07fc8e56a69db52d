#pragma once

#include <optional>
#include <set>
#include <string>

namespace opscope::runner {

struct Optimizer {
  enum class Kind : uint8_t { Adam, Sgd, None } kind = Kind::Adam;
  float rate = 0.001F;
  float momentum = 0.9F;  ///< of SGD
};

/// The decisions that a framework makes when it integrates oneDNN.
struct Settings {
  enum class Layout : uint8_t { Propagate, Eager, Nchw, Nhwc, Auto, Blocks8, Blocks16 };
  enum class Cache : uint8_t { Keep, Library, Clear };

  std::set<std::string> reference_ops;
  Layout layout = Layout::Propagate;
  bool reorders_weights_every_call = false;
  Cache cache = Cache::Keep;
  bool fuses = false;
  /// Convolutions and products compute in bf16, and other primitives keep the type that they get.
  bool uses_bf16 = false;
  /// For Layout::Auto: leave earlier measurements aside.
  bool remeasures = false;
  /// Set to train.
  std::optional<Optimizer> optimizer;
};

/// `--layout` cannot ask for these.
inline bool is_for_planning_only(Settings::Layout layout) {
  return layout == Settings::Layout::Blocks8 || layout == Settings::Layout::Blocks16;
}

}  // namespace opscope::runner
