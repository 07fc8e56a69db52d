// A framework keeps tensors in its home layout, and kernels prefer their own. An exit converts to
// the home layout, and an entry converts from it.

#include "layouts/activation_causes.hpp"

#include <algorithm>

#include "layouts/layout.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

enum class Move : uint8_t { None, Entry, Exit, BetweenKernels, Retype, Copy, Permutation };

/// From the first to the last event of one step that something holds for.
struct Extent {
  uint32_t first = kNone, last = 0;
  void add(uint32_t event) {
    first = std::min(first, event);
    last = std::max(last, event);
  }
};

class Explainer {
 public:
  Explainer(const Trace& trace, const Nesting& nesting, const Steps& steps, const Dataflow& flow,
            std::vector<Conversion>& all)
      : trace_(&trace),
        nesting_(&nesting),
        steps_(&steps),
        all_(&all),
        computing_(steps.all().size() + trace.processes.size()),
        away_(computing_.size()),
        exits_(trace.threads.size()) {
    vote_on_home();
    for (const Descriptor& descriptor : trace.descriptors) moves_.push_back(move_of(descriptor));
    survey(flow);
  }

  void explain() {
    for (Conversion& conversion : *all_) {
      if (conversion.role != Role::Weights) conversion.cause = cause_of(conversion);
    }
  }

 private:
  size_t scope(uint32_t event) const {
    const Step* step = steps_->of(event);
    return step != nullptr ? static_cast<size_t>(step - steps_->all().data())
                           : steps_->all().size() + trace_->process_of(event);
  }
  bool is_compute(uint32_t event) const {
    return event != kNone && !trace_->descriptor(event).is_reorder;
  }

  bool is_home(const TensorDesc& tensor) const {
    const auto layout = Layout::parse(tensor.tag);
    return layout &&
           (layout->is_row_major() || (home_is_channels_last_ && layout->is_channels_last()));
  }

  /// What comes from no primitive, or goes to none, is in the framework's hands.
  void vote_on_home() {
    std::map<const TensorDesc*, int64_t> loose;
    for (const Conversion& conversion : *all_) {
      if (conversion.role == Role::Weights) continue;
      const Descriptor& reorder = trace_->descriptor(conversion.event);
      if (!is_compute(conversion.producer)) ++loose[reorder.source()];
      if (!is_compute(conversion.consumer)) ++loose[reorder.destination()];
    }
    int64_t margin = 0;
    for (const auto& [tensor, count] : loose) {
      const auto layout = tensor != nullptr ? Layout::parse(tensor->tag) : std::nullopt;
      if (layout && layout->rank() > 2)
        margin += layout->is_channels_last() ? count : layout->is_row_major() ? -count : 0;
    }
    home_is_channels_last_ = margin > 0;
  }

  Move move_of(const Descriptor& descriptor) const {
    const TensorDesc* from = descriptor.source();
    const TensorDesc* to = descriptor.destination();
    if (!descriptor.is_reorder || from == nullptr || to == nullptr) return Move::None;
    if (from->type != to->type) return Move::Retype;
    if (descriptor.attributes.has_scales || descriptor.attributes.has(PostOp::Kind::Sum))
      return Move::None;
    if (from->tag == to->tag) return from->tag.empty() ? Move::None : Move::Copy;
    if (is_home(*from) != is_home(*to)) return is_home(*from) ? Move::Entry : Move::Exit;
    return is_home(*from) ? Move::Permutation : Move::BetweenKernels;
  }

  void survey(const Dataflow& flow) {
    std::vector<std::pair<bool, bool>> is_away;  // per descriptor: any of its data, and its output
    for (uint32_t id = 0; id < trace_->descriptors.size(); ++id) {
      auto& [any, output] = is_away.emplace_back();
      for (const Port& port : flow.ports(id)) {
        const bool away = port.role != Role::Weights && port.argument != Buffer::kDiffWeights &&
                          !is_home(*port.tensor);
        any |= away;
        output |= away && port.is_output;
      }
    }
    uint64_t away_outputs = 0;
    for (uint32_t event = 0; event < trace_->events.size(); ++event) {
      if (trace_->events.kind[event] != EventKind::Execution || !is_compute(event)) continue;
      const auto [any, output] = is_away[trace_->events.subject[event]];
      computing_[scope(event)].add(event);
      if (any) away_[scope(event)].add(event);
      away_outputs += output ? 1 : 0;
    }
    const auto exits = std::ranges::count_if(*all_, [&](const Conversion& conversion) {
      return conversion.role != Role::Weights &&
             moves_[trace_->events.subject[conversion.event]] == Move::Exit &&
             is_compute(conversion.producer);
    });
    converts_after_every_op_ = 10 * static_cast<uint64_t>(exits) >= 9 * away_outputs;
  }

  Cause cause_of(Conversion& conversion) {
    const uint32_t event = conversion.event;
    const Extent& computing = computing_[scope(event)];
    const Extent& away = away_[scope(event)];
    const bool is_linked = conversion.role != Role::Unknown;
    const bool is_at_an_end = is_linked && (event < computing.first || event > computing.last);
    const Move move = moves_[trace_->events.subject[event]];
    if (move == Move::Retype) return is_at_an_end ? Cause::ModelIo : Cause::TypeConversion;
    if (move == Move::None) return Cause::Unknown;
    if (move == Move::Copy) return Cause::Copy;
    if (!is_linked || (move == Move::Permutation && !is_at_an_end)) {
      return has_same_bytes(trace_->descriptor(event)) ? Cause::Copy : Cause::Unknown;
    }
    if (is_weight_gradient(conversion) || is_at_an_end ||
        (move == Move::Entry && event < away.first) || (move == Move::Exit && event > away.last)) {
      return Cause::ModelIo;
    }
    if (move == Move::Exit) return explain_exit(conversion);
    return move == Move::Entry ? explain_entry(conversion) : Cause::LayoutBreak;
  }

  static bool has_same_bytes(const Descriptor& reorder) {
    const auto from = Layout::parse(reorder.source()->tag);
    const auto to = Layout::parse(reorder.destination()->tag);
    return from && to && from->same_bytes(*to, reorder.source()->dims);
  }

  bool is_weight_gradient(const Conversion& conversion) const {
    return conversion.producer != kNone &&
           trace_->descriptor(conversion.producer).propagation == Propagation::BackwardWeights;
  }

  /// An op that converts its own result does so as a habit; one that converts another's needs to.
  Cause explain_exit(Conversion& conversion) {
    const uint32_t op = nesting_->op(conversion.event);
    const bool is_habit = op != kNone && conversion.producer != kNone
                              ? nesting_->op(conversion.producer) == op
                              : converts_after_every_op_;
    if (is_habit && op == kNone) conversion.culprit = conversion.producer;
    if (!is_habit)
      conversion.culprit = op != kNone                     ? breaking_op(op)
                           : needs_home_layout(conversion) ? conversion.consumer
                                                           : kNone;
    auto& exits = exits_[trace_->events.thread[conversion.event]];
    constexpr size_t kRemembered = 8;
    if (exits.size() == kRemembered) exits.erase(exits.begin());
    exits.push_back(&conversion);
    return is_habit ? Cause::RoundTrip : Cause::LayoutBreak;
  }

  /// Other kinds take any layout, so something unseen in between must have asked for this one.
  bool needs_home_layout(const Conversion& conversion) const {
    return is_compute(conversion.consumer) &&
           trace_->descriptor(conversion.consumer).tensor("wei") != nullptr;
  }

  /// A framework may convert in an op of its own, for the op that follows.
  uint32_t breaking_op(uint32_t op) const {
    constexpr uint32_t kLookAhead = 64;
    if (trace_->label(op).op_class() != OpClass::LayoutExit) return op;
    for (uint32_t next = op + 1; next < std::min(op + kLookAhead, trace_->events.size()); ++next) {
      if (nesting_->op(next) == next && trace_->events.thread[next] == trace_->events.thread[op] &&
          trace_->label(next).op_class() != OpClass::LayoutExit)
        return next;
    }
    return op;
  }

  /// An entry undoes an exit, and shares its cause.
  Cause explain_entry(Conversion& conversion) {
    const Conversion* undone = nullptr;
    const auto dims_of = [&](const Conversion& c) -> const Dims& {
      return trace_->descriptor(c.event).source()->dims;
    };
    for (const Conversion* exit : exits_[trace_->events.thread[conversion.event]]) {
      if (scope(exit->event) != scope(conversion.event)) continue;
      if (undone == nullptr || dims_of(*exit) == dims_of(conversion) ||
          dims_of(*undone) != dims_of(conversion))
        undone = exit;
    }
    if (undone == nullptr) return converts_after_every_op_ ? Cause::RoundTrip : Cause::LayoutBreak;
    if (undone->cause == Cause::LayoutBreak) conversion.culprit = undone->culprit;
    return undone->cause;
  }

  const Trace* trace_;
  const Nesting* nesting_;
  const Steps* steps_;
  std::vector<Conversion>* all_;
  bool home_is_channels_last_ = false, converts_after_every_op_ = false;
  std::vector<Move> moves_;  ///< per descriptor
  std::vector<Extent> computing_,
      away_;  ///< per step: any primitive, and one outside the home layout
  std::vector<std::vector<const Conversion*>> exits_;  ///< per thread, the latest
};

}  // namespace

void explain_activations(const Trace& trace, const Nesting& nesting, const Steps& steps,
                         const Dataflow& flow, std::vector<Conversion>& all) {
  Explainer(trace, nesting, steps, flow, all).explain();
}

}  // namespace opscope
