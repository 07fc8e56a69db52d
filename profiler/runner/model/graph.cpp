#include "profiler/runner/model/graph.hpp"

#include <algorithm>
#include <set>

#include "traces/support/error.hpp"

namespace opscope::runner {
namespace {

constexpr size_t kGiven = SIZE_MAX;

std::map<std::string, size_t> find_makers(const Graph& graph) {
  std::map<std::string, size_t> makers;
  const auto add = [&](const std::string& value, size_t maker) {
    if (!makers.try_emplace(value, maker).second)
      throw Error("the value '{}' is defined twice", value);
  };
  for (const DeclaredTensor& input : graph.inputs) add(input.name, kGiven);
  for (const auto& [name, tensor] : graph.weights) add(name, kGiven);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string& output : graph.nodes[i].outputs) {
      if (!output.empty()) add(output, i);
    }
  }
  return makers;
}

/// An op's parameters, such as Pow's exponent or Slice's steps, can come as small tensors.
std::string spelled(const SharedTensor& tensor) {
  constexpr int64_t kLargestParameter = 2 * kMostDimensions;
  return shape_text(tensor->type.dims) +
         (tensor->type.count() <= kLargestParameter ? tensor->raw() : "");
}

std::string spelled(const Subgraph& graph) { return graph->structure(); }

std::string spelled(std::monostate /*unsupported*/) { return {}; }

template <typename Single>
std::string spelled(const Single& value) {
  return fmt::format("{} ", value);
}

template <typename Number>
std::string spelled(const std::vector<Number>& numbers) {
  std::string text;
  for (const Number number : numbers) text += spelled(number);
  return text;
}

}  // namespace

std::string Graph::structure() const {
  const auto makers = find_makers(*this);
  std::string text = spelled(opset);
  for (const Node& node : nodes) {
    text += '\n' + node.op;
    for (const std::string& input : node.inputs) {
      const auto weight = weights.find(input);
      text += '<' + (weight != weights.end() ? spelled(weight->second)
                     : input.empty()         ? ""
                                             : spelled(makers.at(input)));
    }
    for (const auto& [key, value] : node.attributes)
      text += key + '=' + std::visit([](const auto& held) { return spelled(held); }, value);
  }
  return text;
}

void Graph::sort_and_check() {
  const auto makers = find_makers(*this);
  std::set<std::string> read;
  if (outputs.empty()) throw Error("the graph has no outputs");
  for (const DeclaredTensor& output : outputs) {
    if (!makers.contains(output.name)) throw Error("nothing produces the output '{}'", output.name);
    read.insert(output.name);
  }
  std::vector<std::vector<size_t>> followers(nodes.size());
  std::vector<size_t> waiting(nodes.size(), 0);
  std::set<size_t> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      if (input.empty()) continue;
      const auto maker = makers.find(input);
      if (maker == makers.end())
        throw Error("node '{}' reads '{}', which nothing produces", nodes[i].name, input);
      read.insert(input);
      if (maker->second == kGiven) continue;
      followers[maker->second].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.insert(i);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const size_t next = ready.extract(ready.begin()).value();
    Node& node = sorted.emplace_back(nodes[next]);
    while (!node.inputs.empty() && node.inputs.back().empty()) node.inputs.pop_back();
    node.unread_outputs = 0;
    while (node.unread_outputs + 1 < node.outputs.size() &&
           !read.contains(node.outputs.rbegin()[static_cast<ptrdiff_t>(node.unread_outputs)]))
      ++node.unread_outputs;
    for (const size_t follower : followers[next]) {
      if (--waiting[follower] == 0) ready.insert(follower);
    }
  }
  if (sorted.size() < nodes.size()) {
    const auto stuck =
        std::ranges::find_if(waiting, [](size_t count) { return count > 0; }) - waiting.begin();
    throw Error("the graph has a cycle, so node '{}' can never run",
                nodes[static_cast<size_t>(stuck)].name);
  }
  nodes = std::move(sorted);
}

}  // namespace opscope::runner
