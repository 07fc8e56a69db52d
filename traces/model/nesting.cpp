#include "traces/model/nesting.hpp"

#include <algorithm>

#include "traces/support/memory.hpp"

namespace opscope {
namespace {

/// Deeper spans are treated as leaves, which bounds every walk up the parents.
constexpr size_t kDeepestNesting = 512;

struct OpenSpan {
  uint32_t event, op;
  int64_t end_ns, op_end_ns;
};

}  // namespace

Nesting::Nesting(const Trace& trace) : trace_(&trace), flat_(trace.labels.empty()) {
  if (flat_) return;
  const Events& events = trace.events;
  reserve_large(parent_, events.size());
  reserve_large(op_, events.size());
  std::vector<std::vector<OpenSpan>> stacks(trace.threads.size(), {{kNone, kNone, INT64_MAX, 0}});
  for (uint32_t i = 0, count = events.size(); i < count; ++i) {
    auto& stack = stacks[events.thread[i]];
    const int64_t start_ns = events.start_ns[i];
    const EventKind kind = events.kind[i];
    while (stack.size() > 1 && stack.back().end_ns <= start_ns) stack.pop_back();
    const OpenSpan& around = stack.back();
    // A range can outlive the op that it began in.
    const uint32_t op = around.op != kNone && around.op_end_ns > start_ns ? around.op
                        : kind == EventKind::Op                           ? i
                                                                          : kNone;
    parent_.push_back(around.event);
    op_.push_back(op);
    if (is_primitive(kind)) continue;
    has_ops_ |= kind == EventKind::Op;
    const int64_t end_ns = events.end_ns(i);
    if (stack.size() <= kDeepestNesting)
      stack.push_back({i, op, end_ns, op == i ? end_ns : around.op_end_ns});
  }
}

uint32_t Nesting::layer_label(uint32_t event) const {
  for (; event != kNone; event = parent(event)) {
    if (is_primitive(trace_->events.kind[event])) continue;
    if (!trace_->label(event).layer.empty()) return trace_->events.subject[event];
  }
  return kNone;
}

bool Nesting::in_backward_pass(uint32_t event) const {
  for (; event != kNone; event = parent(event)) {
    if (is_primitive(trace_->events.kind[event]) ? trace_->descriptor(event).is_backward
                                                 : trace_->label(event).backward) {
      return true;
    }
  }
  return false;
}

}  // namespace opscope
