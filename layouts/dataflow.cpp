#include "layouts/dataflow.hpp"

#include <algorithm>
#include <array>

#include "layouts/layout.hpp"
#include "traces/model/problem_shape.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

/// A convolution's or inner product's backward pass keeps the forward names for gradients.
std::optional<Port> weighted_backward_port(const Descriptor& d, const TensorDesc& tensor) {
  const bool for_data = d.propagation == Propagation::BackwardData;
  if (tensor.name.ends_with("dst"))
    return Port{&tensor, Role::Gradient, false, Buffer::kDiffDestination};
  if (tensor.name.ends_with("src")) {
    return for_data ? Port{&tensor, Role::Gradient, true, Buffer::kDiffSource}
                    : Port{&tensor, Role::Activation, false, Buffer::kSource};
  }
  if (!tensor.name.ends_with("wei")) return std::nullopt;
  return for_data ? Port{&tensor, Role::Weights, false, Buffer::kWeights}
                  : Port{&tensor, Role::Gradient, true, Buffer::kDiffWeights};
}

std::vector<Port> ports_of(const Descriptor& d) {
  std::vector<Port> ports;
  const bool joins = d.kind == PrimitiveKind::Sum || d.kind == PrimitiveKind::Concat;
  uint16_t next_source = joins ? Buffer::kMultipleSources : Buffer::kSource;
  uint16_t next_weights = Buffer::kWeights;
  const Role data = d.is_reorder ? Role::Unknown : Role::Activation;
  for (const TensorDesc& tensor : d.tensors) {
    const std::string& name = tensor.name;
    if (d.is_backward && (d.is_convolution() || d.kind == PrimitiveKind::InnerProduct)) {
      if (const auto port = weighted_backward_port(d, tensor)) ports.push_back(*port);
    } else if (name.starts_with("diff") && d.is_backward) {
      if (name == "diff" || name == "diff_dst")
        ports.push_back({&tensor, Role::Gradient, false, Buffer::kDiffDestination});
      if (name == "diff" || name == "diff_src")
        ports.push_back({&tensor, Role::Gradient, true, Buffer::kDiffSource});
    } else if (name.starts_with("wei") || name == "bia") {
      // A batched second input of a product is an activation, as in attention.
      const Dims& dims = tensor.dims;
      const bool is_batched = d.kind == PrimitiveKind::Matmul && dims.size() > 2 &&
                              element_count({dims.begin(), dims.end() - 2}) > 1;
      ports.push_back({&tensor, is_batched ? Role::Activation : Role::Weights, false,
                       name == "bia" ? Buffer::kBias : next_weights++});
    } else if (name.starts_with("src") || name == "data") {
      ports.push_back({&tensor, data, false, next_source++});
      if (name == "data" && !d.is_backward)
        ports.push_back({&tensor, data, true, Buffer::kDestination});
    } else if (name.starts_with("dst") && !d.is_backward) {
      // A fused sum reads the destination too.
      if (d.attributes.has(PostOp::Kind::Sum) && !d.is_reorder)
        ports.push_back({&tensor, data, false, Buffer::kDestination});
      ports.push_back({&tensor, data, true, Buffer::kDestination});
    }
  }
  std::ranges::stable_sort(ports, {}, &Port::is_output);
  return ports;
}

struct Written {
  uint32_t event = kNone;
  const Port* port = nullptr;
  uint32_t reorder = kNone;  ///< its index, if a reorder wrote it
  uint64_t computes_before = 0;
};

/// Follows one process's executions.
class Linker {
 public:
  Linker(const Trace& trace, size_t key_count, std::vector<ReorderLinks>& reorders)
      : trace_(&trace), key_count_(key_count), reorders_(&reorders) {}

  void add(uint32_t event, const std::vector<Port>& ports) {
    const BufferSet& buffers = trace_->buffer_sets[trace_->events.buffers[event]];
    const bool is_reorder = trace_->descriptor(event).is_reorder;
    if (is_reorder) reorders_->push_back({.event = event, .is_exact = !buffers.empty()});
    const uint32_t own = is_reorder ? static_cast<uint32_t>(reorders_->size() - 1) : kNone;
    if (buffers.empty()) by_key_.resize(key_count_);
    for (const Port& port : ports) {
      const auto buffer = std::ranges::find(buffers, port.argument, &Buffer::argument);
      if (!buffers.empty() && buffer == buffers.end()) continue;
      if (!port.is_output) {
        link(buffers.empty() ? latest_like(port, is_reorder) : at_address(buffer->address, port),
             event, port, own);
      } else if (buffers.empty()) {
        auto& recent = by_key_[port.key];
        recent = {Written{event, &port, own, computes_}, recent[0]};
      } else {
        by_address_[buffer->address] = {event, &port, own, computes_};
      }
    }
    computes_ += is_reorder ? 0 : 1;
  }

 private:
  /// Code outside oneDNN may have reused the address, so what was written must fit what is read.
  Written at_address(uint64_t address, const Port& port) const {
    const auto found = by_address_.find(address);
    if (found == by_address_.end()) return {};
    const TensorDesc& written = *found->second.port->tensor;
    const bool is_reshape = element_count(written.dims) == element_count(port.tensor->dims) &&
                            !is_blocked(written) && !is_blocked(*port.tensor);
    const bool fits =
        found->second.port->key == port.key || port.tensor->dims.empty() || is_reshape;
    return fits ? found->second : Written{};
  }

  /// A reorder feeds the next primitive. A primitive's output can wait for a branch to finish.
  Written latest_like(const Port& port, bool for_reorder) const {
    constexpr uint64_t kLongestBranch = 32;
    for (const Written& written : by_key_[port.key]) {
      if (written.event == kNone) break;
      const uint64_t age = computes_ - written.computes_before;
      if (written.reorder == kNone) {
        if (for_reorder && age <= kLongestBranch) return written;
      } else if (age <= (port.role == Role::Weights ? 0 : 1) &&
                 (*reorders_)[written.reorder].consumer == kNone) {
        return written;
      }
    }
    return {};
  }

  void link(const Written& written, uint32_t event, const Port& port, uint32_t own) {
    if (written.event == kNone) return;
    if (own != kNone) {
      (*reorders_)[own].producer = written.event;
      (*reorders_)[own].produced_as = written.port->role;
    }
    if (written.reorder != kNone && (*reorders_)[written.reorder].consumer == kNone) {
      (*reorders_)[written.reorder].consumer = event;
      (*reorders_)[written.reorder].consumed_as = port.role;
    }
  }

  const Trace* trace_;
  size_t key_count_;
  std::vector<ReorderLinks>* reorders_;
  std::unordered_map<uint64_t, Written> by_address_;
  std::vector<std::array<Written, 2>> by_key_;
  uint64_t computes_ = 0;
};

}  // namespace

std::string_view to_string(Role role) {
  constexpr std::array kNames{"unknown", "weights", "activation", "gradient"};
  return kNames.at(static_cast<size_t>(role));
}

Dataflow::Dataflow(const Trace& trace) {
  std::map<std::pair<Dims, std::string>, uint32_t> keys;
  for (const Descriptor& descriptor : trace.descriptors) {
    for (Port& port : ports_.emplace_back(ports_of(descriptor))) {
      const auto layout = Layout::parse(port.tensor->tag);
      port.key =
          keys.try_emplace({port.tensor->dims, layout ? layout->tag() : port.tensor->layout()},
                           keys.size())
              .first->second;
    }
  }
  key_count_ = keys.size();
  // Addresses hold across a process's threads, and order only within one.
  std::vector<Linker> processes(trace.processes.size(), {trace, key_count_, reorders_});
  std::vector<Linker> threads(trace.threads.size(), {trace, key_count_, reorders_});
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] != EventKind::Execution) continue;
    Linker& linker = trace.events.buffers[event] != 0 ? processes[trace.process_of(event)]
                                                      : threads[trace.events.thread[event]];
    linker.add(event, ports_[trace.events.subject[event]]);
  }
}

}  // namespace opscope
