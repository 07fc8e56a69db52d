#include "traces/steps/phases.hpp"

#include <algorithm>
#include <array>

namespace opscope {
namespace {

/// An optimiser may be a range around ops, or an op itself.
bool lies_in(const Trace& trace, const Nesting& nesting, uint32_t event, OpClass op_class) {
  for (; event != kNone; event = nesting.parent(event)) {
    if (!is_primitive(trace.events.kind[event]) && trace.label(event).op_class() == op_class)
      return true;
  }
  return false;
}

bool takes_tokens(const Label& call) {
  return call.inputs.tensors.size() == 1 && call.inputs.tensors[0].dims.size() == 2;
}

}  // namespace

std::string_view to_string(Phase phase) {
  constexpr std::array kNames{"(no phase)", "forward", "backward",
                              "optimizer",  "prefill", "decode"};
  return kNames.at(static_cast<size_t>(phase));
}

Phase training_phase(const Trace& trace, const Nesting& nesting, uint32_t event) {
  if (nesting.in_backward_pass(event)) return Phase::Backward;
  if (lies_in(trace, nesting, event, OpClass::Optimizer)) return Phase::Optimizer;
  const EventKind kind = trace.events.kind[event];
  const bool is_forward =
      nesting.op(event) != kNone ||
      (is_primitive(kind) ? trace.descriptor(event).is_forward() : kind == EventKind::Layer);
  return is_forward ? Phase::Forward : Phase::None;
}

Phases::Phases(const Trace& trace, const Nesting& nesting)
    : trace_(&trace), nesting_(&nesting), generation_(trace.threads.size()) {
  if (std::ranges::none_of(trace.labels, takes_tokens)) return;
  std::vector<std::vector<uint32_t>> calls(trace.threads.size());
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    if (trace.events.kind[event] == EventKind::Call && takes_tokens(trace.label(event)))
      calls[trace.events.thread[event]].push_back(event);
  }
  for (size_t thread = 0; thread < calls.size(); ++thread)
    find_generation(calls[thread], generation_[thread]);
}

void Phases::find_generation(const std::vector<uint32_t>& calls, std::vector<Call>& found) {
  // Fewer in a row could be texts that happen to have those lengths.
  constexpr size_t kFewestSingleTokens = 2, kFewestGrowing = 4;
  const auto tokens = [&](size_t call) {
    return trace_->label(calls[call]).inputs.tensors[0].dims[1];
  };
  for (size_t prompt = 0; prompt + 1 < calls.size();) {
    const bool has_cache = tokens(prompt) > 1 && tokens(prompt + 1) == 1;
    size_t end = prompt + 1;
    while (end < calls.size() &&
           trace_->label(calls[end]).name == trace_->label(calls[prompt]).name &&
           (has_cache ? tokens(end) == 1 : tokens(end) > 0 && tokens(end) - 1 == tokens(end - 1)))
      ++end;
    if (end - prompt > (has_cache ? kFewestSingleTokens : kFewestGrowing)) {
      repeats_the_prompt_ |= !has_cache;
      for (size_t call = prompt; call < end; ++call) {
        found.push_back({calls[call], call == prompt ? Phase::Prefill : Phase::Decode,
                         call + 1 < end ? trace_->events.start_ns[calls[call + 1]]
                                        : trace_->events.end_ns(calls[call])});
      }
    }
    prompt = end;
  }
}

Phase Phases::of(uint32_t event) const {
  const std::vector<Call>& calls = generation_[trace_->events.thread[event]];
  if (calls.empty()) {
    return lies_in(*trace_, *nesting_, event, OpClass::InputWait)
               ? Phase::None
               : training_phase(*trace_, *nesting_, event);
  }
  const auto next = std::ranges::upper_bound(calls, event, {}, &Call::event);
  return next != calls.begin() && trace_->events.start_ns[event] < std::prev(next)->end_ns
             ? std::prev(next)->phase
             : Phase::None;
}

}  // namespace opscope
