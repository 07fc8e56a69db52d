#pragma once

// Picks one choice per node so that node and edge costs add up to the least: partitioned Boolean
// quadratic programming. It knows only costs, which must be finite.

#include <cstddef>
#include <vector>

namespace opscope {

struct CostGraph {
  using Matrix = std::vector<std::vector<double>>;
  struct Edge {
    size_t from, to;  ///< two different nodes
    Matrix costs;     ///< [from's choice][to's choice]
  };
  std::vector<std::vector<double>> nodes;  ///< the cost of each choice; at least one
  std::vector<Edge> edges;

  double cost_of(const std::vector<size_t>& choices) const;
};

struct Solution {
  std::vector<size_t> choices;
  /// True for chains, trees and residual graphs. A denser graph needs a guess at some nodes.
  bool is_exact = true;
};

Solution cheapest_choices(const CostGraph& graph);

}  // namespace opscope
