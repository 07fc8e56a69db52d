#pragma once

#include <map>

#include "traces/file/spool_layout.hpp"
#include "traces/model/trace.hpp"

namespace opscope::spool {

/// What a span that the recorder wrote is in a trace. `layer` is an op's or an autograd node's.
std::pair<EventKind, Label> label_span(SpanKind kind, Framework framework, const std::string& name,
                                       const std::string& layer);

/// Tells apart the models whose calls have one name. Names, graphs and owners are ids of texts.
class ModelNumbers {
 public:
  void add_graph(uint64_t graph, uint64_t owner) { owners_[graph] = owner; }
  /// From 1, in each process.
  uint64_t number(uint32_t process, uint64_t name, uint64_t graph);

 private:
  std::map<uint64_t, uint64_t> owners_;
  std::map<std::pair<uint32_t, uint64_t>, std::map<uint64_t, uint64_t>> numbers_;
};

}  // namespace opscope::spool
