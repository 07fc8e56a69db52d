#pragma once

#include <array>

#include "traces/model/nesting.hpp"

namespace opscope {

/// How closely two pieces of work must agree to count as the same.
enum class MatchLevel : uint8_t {
  Exact,     ///< every size
  Features,  ///< channels and kernels, but not batch, width or sequence length
  Kinds,     ///< as Features, but sizes count for convolutions alone
  Names,     ///< the op's name alone, since a size can move an op on or off oneDNN
};

/// What a piece of work says about the loop that it is in.
enum class Significance : uint8_t {
  Incidental,  ///< creations and bookkeeping such as reading a loss, which come and go
  Auxiliary,   ///< reorders, and ops that also set a model up or update it
  Structural,  ///< a network's own arithmetic
};

/// Hashes a trace's descriptors and op names at each level, once.
class Signatures {
 public:
  explicit Signatures(const Trace& trace);

  uint64_t of(uint32_t event, MatchLevel level) const {
    return entry(event).hashes[static_cast<size_t>(level)];
  }
  Significance significance(uint32_t event) const {
    return trace_->events.kind[event] == EventKind::Creation ? Significance::Incidental
                                                             : entry(event).significance;
  }

 private:
  struct Entry {
    std::array<uint64_t, 4> hashes;
    Significance significance;
  };
  const Entry& entry(uint32_t event) const {
    return (is_primitive(trace_->events.kind[event]) ? descriptors_
                                                     : labels_)[trace_->events.subject[event]];
  }

  const Trace* trace_;
  std::vector<Entry> descriptors_, labels_;
};

}  // namespace opscope
