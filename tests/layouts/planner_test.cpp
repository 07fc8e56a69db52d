#include "layouts/planner.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

namespace opscope {
namespace {

size_t pick(size_t first, size_t end) {
  return *rc::gen::resize(100, rc::gen::inRange(first, end));
}

std::vector<double> random_costs(size_t count) {
  std::vector<double> costs(count);
  std::ranges::generate(costs, [] { return static_cast<double>(pick(0, 50)); });
  return costs;
}

CostGraph with_random_costs(size_t nodes, const std::vector<std::pair<size_t, size_t>>& edges) {
  CostGraph graph;
  for (size_t i = 0; i < nodes; ++i) graph.nodes.push_back(random_costs(pick(1, 4)));
  for (const auto& [from, to] : edges) {
    auto& costs = graph.edges.emplace_back(CostGraph::Edge{from, to}).costs;
    for (size_t i = 0; i < graph.nodes[from].size(); ++i)
      costs.push_back(random_costs(graph.nodes[to].size()));
  }
  return graph;
}

double by_brute_force(const CostGraph& graph, std::vector<size_t> choices = {}) {
  const size_t node = choices.size();
  if (node == graph.nodes.size()) return graph.cost_of(choices);
  double least = 1e300;
  for (choices.push_back(0); choices[node] < graph.nodes[node].size(); ++choices[node])
    least = std::min(least, by_brute_force(graph, choices));
  return least;
}

TEST(Planner, ConvertsOnlyWhereThatPays) {
  // The middle layer gains 5 in the second layout, and each conversion costs 2, then 3.
  for (const auto& [conversion, choice] : {std::pair(2.0, 1U), std::pair(3.0, 0U)}) {
    const CostGraph::Matrix change{{0, conversion}, {conversion, 0}};
    const CostGraph chain{{{1, 9}, {6, 1}, {1, 9}}, {{0, 1, change}, {1, 2, change}}};
    EXPECT_EQ(cheapest_choices(chain).choices, (std::vector<size_t>{0, choice, 0}));
    EXPECT_EQ(chain.cost_of({0, 1, 0}), 3 + 2 * conversion);
  }
}

TEST(Planner, IsExactOnChainsAndResidualGraphs) {
  EXPECT_TRUE(rc::check([] {
    // Each new node is put into an edge, or makes a branch around it.
    std::vector<std::pair<size_t, size_t>> edges{{0, 1}};
    const size_t nodes = pick(2, 10);
    for (size_t node = 2; node < nodes; ++node) {
      const size_t which = pick(0, edges.size());
      const auto [from, to] = edges[which];
      if (pick(0, 2) == 0) edges.erase(edges.begin() + static_cast<ptrdiff_t>(which));
      edges.insert(edges.end(), {{from, node}, {node, to}});
    }
    const CostGraph graph = with_random_costs(nodes, edges);
    const Solution solution = cheapest_choices(graph);
    RC_ASSERT(solution.is_exact);
    RC_ASSERT(graph.cost_of(solution.choices) == by_brute_force(graph));
  }));
}

TEST(Planner, ClaimsToBeExactOnlyWhenItIs) {
  int approximated = 0;
  EXPECT_TRUE(rc::check([&] {
    const size_t nodes = pick(2, 9);
    std::vector<std::pair<size_t, size_t>> edges(pick(0, 30));
    for (auto& [from, to] : edges) to = ((from = pick(0, nodes)) + pick(1, nodes)) % nodes;
    const CostGraph graph = with_random_costs(nodes, edges);
    const Solution solution = cheapest_choices(graph);
    approximated += solution.is_exact ? 0 : 1;
    RC_ASSERT(graph.cost_of(solution.choices) <=
              (solution.is_exact ? 1 : 1.5) * by_brute_force(graph));
  }));
  EXPECT_GT(approximated, 0);
}

}  // namespace
}  // namespace opscope
