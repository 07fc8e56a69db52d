#pragma once

// Finds the loop in a sequence of tokens. It knows nothing of traces.

#include <cstdint>
#include <span>
#include <vector>

namespace opscope {

using Tokens = std::span<const uint32_t>;

struct Repetition {
  size_t period = 0;
  std::vector<size_t> starts;  ///< of each repeat; they do not overlap

  size_t covered() const { return period * starts.size(); }
};

/// The pattern whose back-to-back run is longest, with all its occurrences. Linear time.
/// A run that ends part-way is taken as cut if `may_be_cut`, else as starting part-way.
Repetition find_repetition(Tokens tokens, bool may_be_cut);

/// Equal parts that hold the same tokens in any order, as when a scheduler runs branches freely.
Repetition find_shuffled_repetition(Tokens tokens);

/// The shortest cycle in which noisy times clearly repeat; 1 if there is none.
size_t period_of_times(const std::vector<double>& times);

}  // namespace opscope
