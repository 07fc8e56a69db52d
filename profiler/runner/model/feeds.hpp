#pragma once

#include "profiler/runner/model/graph.hpp"

namespace opscope::runner {

struct FeedOptions {
  std::optional<int64_t> batch;
  std::vector<std::string> shapes;  ///< "NAME=1x3x224x224"; several for one input make a cycle
  std::vector<std::string> files;   ///< "NAME=FILE"
  uint64_t seed = 0;
  std::vector<std::string> dims;  ///< "SYMBOL=SIZE"
};

struct Feed {
  SharedTensor tensor;
  /// Only values from a file may serve as a shape or a bound; random ones would mean nothing.
  bool from_file = false;
};

/// One feed per input of the graph, for each set of shapes in the cycle.
std::vector<std::vector<Feed>> make_feeds(const Graph& graph, const FeedOptions& options);

}  // namespace opscope::runner
