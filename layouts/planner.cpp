#include "layouts/planner.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace opscope {
namespace {

using Costs = std::vector<double>;
using Matrix = CostGraph::Matrix;
/// Per neighbour, the costs by [own choice][neighbour's choice].
using Links = std::map<size_t, Matrix>;

size_t least(const Costs& costs) {
  return static_cast<size_t>(std::ranges::min_element(costs) - costs.begin());
}

/// A node's costs once its neighbours have chosen.
Costs given(Costs costs, const Links& links, const std::vector<size_t>& choices) {
  for (const auto& [neighbour, matrix] : links) {
    for (size_t i = 0; i < costs.size(); ++i) costs[i] += matrix[i][choices[neighbour]];
  }
  return costs;
}

/// Takes out one node at a time, and leaves its best answer to its neighbours' choices with them.
class Reducer {
 public:
  explicit Reducer(const CostGraph& graph) : costs_(graph.nodes), links_(graph.nodes.size()) {
    for (const auto& [from, to, costs] : graph.edges) join(from, to, costs);
  }

  Solution solve() {
    const std::vector<Costs> all_costs = costs_;
    const std::vector<Links> all_links = links_;
    Solution solution{std::vector<size_t>(costs_.size(), 0)};
    for (size_t node = 0; node < costs_.size(); ++node) waiting_.emplace(rank(node), node);
    std::vector<size_t> removed;
    while (!waiting_.empty()) {
      const bool must_guess = waiting_.begin()->first > 2;
      solution.is_exact &= !must_guess;
      removed.push_back(must_guess ? waiting_.rbegin()->second : waiting_.begin()->second);
      remove(removed.back());
    }
    for (auto node = removed.rbegin(); node != removed.rend(); ++node)
      solution.choices[*node] = least(given(costs_[*node], links_[*node], solution.choices));
    // A guess may look wrong once the rest is known.
    constexpr int kSweeps = 8;
    for (int sweep = 0; !solution.is_exact && sweep < kSweeps; ++sweep) {
      for (size_t node = 0; node < costs_.size(); ++node)
        solution.choices[node] = least(given(all_costs[node], all_links[node], solution.choices));
    }
    return solution;
  }

 private:
  /// A node with one choice can go first, however many neighbours it has.
  size_t rank(size_t node) const { return costs_[node].size() == 1 ? 0 : links_[node].size(); }

  void join(size_t a, size_t b, const Matrix& costs) {
    Matrix& forward =
        links_[a].try_emplace(b, costs_[a].size(), Costs(costs_[b].size())).first->second;
    Matrix& backward =
        links_[b].try_emplace(a, costs_[b].size(), Costs(costs_[a].size())).first->second;
    for (size_t i = 0; i < forward.size(); ++i) {
      for (size_t j = 0; j < backward.size(); ++j) backward[j][i] = forward[i][j] += costs[i][j];
    }
  }

  void remove(size_t node) {
    const Links& links = links_[node];
    waiting_.erase({rank(node), node});
    for (const auto& [neighbour, matrix] : links) {
      waiting_.erase({rank(neighbour), neighbour});
      links_[neighbour].erase(node);
    }
    if (links.size() > 2 || costs_[node].size() == 1) {
      fix(node);
    } else if (!links.empty()) {
      fold(node);
    }
    for (const auto& [neighbour, matrix] : links) waiting_.emplace(rank(neighbour), neighbour);
  }

  /// Exact, for one neighbour or two.
  void fold(size_t node) {
    const auto& [a, to_a] = *links_[node].begin();
    const auto& [b, to_b] = *links_[node].rbegin();
    Matrix best(costs_[a].size(), Costs(a == b ? 1 : costs_[b].size()));
    for (size_t i = 0; i < best.size(); ++i) {
      for (size_t j = 0; j < best[i].size(); ++j) {
        Costs sums = costs_[node];
        for (size_t k = 0; k < sums.size(); ++k) sums[k] += to_a[k][i] + (a == b ? 0 : to_b[k][j]);
        best[i][j] = sums[least(sums)];
      }
      if (a == b) costs_[a][i] += best[i][0];
    }
    if (a != b) join(a, b, best);
  }

  /// Settles on the choice that suits each neighbour best on its own.
  void fix(size_t node) {
    Costs outlook = costs_[node];
    const auto with_choice = [&](size_t neighbour, size_t choice) {
      Costs sums = costs_[neighbour];
      for (size_t j = 0; j < sums.size(); ++j) sums[j] += links_[node].at(neighbour)[choice][j];
      return sums;
    };
    for (const auto& [neighbour, matrix] : links_[node]) {
      for (size_t i = 0; i < outlook.size(); ++i)
        outlook[i] += std::ranges::min(with_choice(neighbour, i));
    }
    for (const auto& [neighbour, matrix] : links_[node])
      costs_[neighbour] = with_choice(neighbour, least(outlook));
  }

  std::vector<Costs> costs_;
  std::vector<Links> links_;
  std::set<std::pair<size_t, size_t>> waiting_;  ///< by rank
};

}  // namespace

double CostGraph::cost_of(const std::vector<size_t>& choices) const {
  double sum = 0;
  for (size_t node = 0; node < nodes.size(); ++node) sum += nodes[node][choices[node]];
  for (const auto& [from, to, costs] : edges) sum += costs[choices[from]][choices[to]];
  return sum;
}

Solution cheapest_choices(const CostGraph& graph) { return Reducer(graph).solve(); }

}  // namespace opscope
