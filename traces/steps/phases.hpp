#pragma once

// The parts of a training step, and of generating text. docs/reports.md gives the method.

#include "traces/model/nesting.hpp"

namespace opscope {

enum class Phase : uint8_t { None, Forward, Backward, Optimizer, Prefill, Decode };
std::string_view to_string(Phase phase);

/// Forward, backward or the optimiser's; None for what does not say, outside any op.
Phase training_phase(const Trace& trace, const Nesting& nesting, uint32_t event);

class Phases {
 public:
  /// A call of a model that generates text.
  struct Call {
    uint32_t event = 0;
    Phase phase = Phase::None;
    int64_t end_ns = 0;  ///< with the choice of the next token, if another call follows
  };

  Phases(const Trace& trace, const Nesting& nesting);

  Phase of(uint32_t event) const;
  /// For each thread, in order.
  const std::vector<std::vector<Call>>& generation() const { return generation_; }
  /// Each call is given the whole text so far, as happens without a KV cache.
  bool repeats_the_prompt() const { return repeats_the_prompt_; }

 private:
  void find_generation(const std::vector<uint32_t>& calls, std::vector<Call>& found);

  const Trace* trace_;
  const Nesting* nesting_;
  std::vector<std::vector<Call>> generation_;
  bool repeats_the_prompt_ = false;
};

}  // namespace opscope
