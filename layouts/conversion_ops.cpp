#include "layouts/conversion_ops.hpp"

#include <algorithm>
#include <utility>

#include "traces/frameworks/frameworks.hpp"

namespace opscope {
namespace {

using Way = LayoutChange::Way;

bool only_converts(const Label& op) {
  return op.op_class() == OpClass::LayoutConversion || op.op_class() == OpClass::LayoutExit ||
         op.op_class() == OpClass::Transposition;
}

/// The ops of one thread in one run of a model, in order.
class Run {
 public:
  Run(const Trace& trace, const std::vector<LayoutChange>& changes)
      : trace_(&trace), changes_(&changes) {}

  void add(uint32_t op) {
    if (only_converts(trace_->label(op))) conversions_.emplace_back(ops_.size(), ConversionOp{op});
    ops_.push_back(op);
  }
  void add_reorder(uint32_t op, uint32_t reorder) {
    if (!conversions_.empty() && conversions_.back().second.op == op)
      conversions_.back().second.reorder = reorder;
  }

  /// Explains its conversions, and starts afresh.
  void finish(std::vector<ConversionOp>& all) {
    const auto last_entry = latest([&](uint32_t op) { return change_of(op).way == Way::Entry; });
    // Where kernels convert their own inputs, the way back in is no op.
    const auto last_convolution =
        latest([&](uint32_t op) { return trace_->label(op).op_class() == OpClass::Convolution; });
    const ConversionOp* last_break = nullptr;
    for (auto& [at, conversion] : conversions_) {
      link(at, conversion);
      const OpClass op_class = trace_->label(conversion.op).op_class();
      const Way way = op_class == OpClass::LayoutExit ? Way::Exit : change_of(conversion.op).way;
      const uint32_t way_back = op_class == OpClass::LayoutExit ? last_convolution : last_entry;
      if (op_class == OpClass::Transposition) {
        conversion.cause = Cause::Transpose;
      } else if (way == Way::Entry) {
        conversion.cause = last_break != nullptr ? Cause::LayoutBreak : Cause::ModelIo;
        if (last_break != nullptr) conversion.culprit = last_break->culprit;
      } else if (conversion.consumer == kNone || (way == Way::Exit && way_back <= conversion.op)) {
        conversion.cause = Cause::ModelIo;
      } else {
        conversion.cause = Cause::LayoutBreak;
        conversion.culprit = conversion.consumer;
        if (way == Way::Exit) last_break = &conversion;
      }
      // Beside oneDNN's primitives, an exit that holds none had nothing to convert.
      if (op_class != OpClass::LayoutExit || conversion.reorder != kNone || !trace_->has_compute)
        all.push_back(conversion);
    }
    ops_.clear();
    conversions_.clear();
  }

 private:
  const LayoutChange& change_of(uint32_t op) const {
    return (*changes_)[trace_->events.subject[op]];
  }

  /// 0 if there is none.
  template <typename Test>
  uint32_t latest(Test test) const {
    const auto found = std::find_if(ops_.rbegin(), ops_.rend(), test);
    return found != ops_.rend() && !conversions_.empty() ? *found : 0;
  }

  template <typename Test>
  uint32_t nearest(size_t at, ptrdiff_t direction, Test test) const {
    constexpr ptrdiff_t kFarthest = 256;
    for (ptrdiff_t distance = 1; distance <= kFarthest; ++distance) {
      const auto other = static_cast<size_t>(static_cast<ptrdiff_t>(at) + direction * distance);
      if (other >= ops_.size()) break;
      const Label& op = trace_->label(ops_[other]);
      if (op.op_class() != OpClass::LayoutExit && op.op_class() != OpClass::LayoutConversion &&
          op.op_class() != OpClass::Bookkeeping && test(op))
        return ops_[other];
    }
    return kNone;
  }

  void link(size_t at, ConversionOp& conversion) const {
    const LayoutChange& change = change_of(conversion.op);
    const OpInputs& own = trace_->label(conversion.op).inputs;
    const bool knows_results = !own.result.empty() && !own.tensors.empty();
    conversion.is_exact = !change.consumer_layer.empty();
    conversion.producer = nearest(at, -1, [&](const Label& op) {
      return conversion.is_exact ? op.layer == change.producer_layer
                                 : !knows_results || op.inputs.result == own.tensors[0].dims;
    });
    conversion.consumer = nearest(at, 1, [&](const Label& op) {
      return conversion.is_exact
                 ? op.layer == change.consumer_layer
                 : !knows_results ||
                       std::ranges::count(op.inputs.tensors, own.result, &OpInput::dims) > 0;
    });
  }

  const Trace* trace_;
  const std::vector<LayoutChange>* changes_;  ///< by label
  std::vector<uint32_t> ops_;
  std::vector<std::pair<size_t, ConversionOp>> conversions_;  ///< each with its place in `ops_`
};

/// The call around an op, or else its step.
std::pair<uint32_t, const Step*> run_of(const Trace& trace, const Nesting& nesting,
                                        const Steps& steps, uint32_t op) {
  for (uint32_t outer = nesting.parent(op); outer != kNone; outer = nesting.parent(outer)) {
    if (trace.events.kind[outer] == EventKind::Call) return {outer, nullptr};
  }
  return {kNone, steps.of(op)};
}

}  // namespace

std::vector<ConversionOp> find_conversion_ops(const Trace& trace, const Nesting& nesting,
                                              const Steps& steps) {
  std::vector<ConversionOp> all;
  if (std::ranges::none_of(trace.labels, only_converts)) return all;
  std::vector<LayoutChange> changes;
  changes.reserve(trace.labels.size());
  for (const Label& label : trace.labels)
    changes.push_back(only_converts(label) ? layout_change_of(trace, label) : LayoutChange());
  std::vector<Run> runs(trace.threads.size(), {trace, changes});
  std::vector<std::pair<uint32_t, const Step*>> open(trace.threads.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const uint32_t op = nesting.op(event), thread = trace.events.thread[event];
    if (op == event) {
      if (const auto run = run_of(trace, nesting, steps, op);
          std::exchange(open[thread], run) != run)
        runs[thread].finish(all);
      runs[thread].add(op);
    } else if (op != kNone && trace.events.kind[event] == EventKind::Execution &&
               trace.descriptor(event).is_reorder && trace.descriptor(event).source() != nullptr) {
      runs[thread].add_reorder(op, event);
    }
  }
  for (Run& run : runs) run.finish(all);
  std::ranges::sort(all, {}, &ConversionOp::op);
  return all;
}

}  // namespace opscope
