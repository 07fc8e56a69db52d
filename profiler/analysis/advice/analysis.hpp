#pragma once

#include <functional>
#include <utility>

#include "profiler/analysis/advice/finding.hpp"
#include "profiler/analysis/common/costs.hpp"
#include "profiler/analysis/common/requests.hpp"
#include "profiler/analysis/common/resource_use.hpp"
#include "profiler/analysis/common/stalls.hpp"
#include "profiler/analysis/common/thread_use.hpp"

namespace opscope::advice {

/// Time by name, to say where most of it went.
class Ranking {
 public:
  void add(const std::string& name, double ms) { ms_[name] += ms; }
  bool empty() const { return ms_.empty(); }
  Ranked top(size_t count = 3) const;

 private:
  std::map<std::string, double> ms_;
};

/// The events that one finding has taken for itself.
struct Claim {
  double saving_ms = 0;
  int64_t events = 0;
  struct Place {
    bool is_label = false;
    uint32_t id = 0;          ///< of a label or a descriptor
    uint32_t caller = kNone;  ///< the label of the op around it, where that has a source line
    auto operator<=>(const Place&) const = default;
  };
  struct Share {
    uint32_t example_event = 0;
    double saving_ms = 0;
  };
  std::map<Place, Share> places;
  std::map<LayerKind, double> ms_by_layer;  ///< of conversions, by the primitive beside each

  LayerKind main_layer() const;
};

/// What the rules look at, and the ledger that keeps an event from counting toward two savings.
class Analysis {
 public:
  explicit Analysis(const Profile& subject);

  const Profile& profile;
  const Trace& trace;
  const Conversions conversions;
  const CacheModel cache;
  /// The steady steps, or everything in a trace that has none.
  const Selection scope;
  const Overview spent;
  const ResourceUse resources;
  const std::optional<RequestTimes> requests;
  const ThreadUse threads;
  const OpTicks ticks;

  /// Gives so much of each step to page faults, or to a quota's stops. Later claims get that much
  /// less of the events that it fell in.
  void take_page_faults(double ms_per_step);
  void take_stops(double ms_per_step);
  /// Whether such time was spread over all events, for want of knowing where it fell.
  bool spreads_lost_time() const { return spread_share_ > 0; }

  /// For time outside oneDNN whose cause a finding has named.
  void explain_outside(double ms) { explained_outside_ms_ += ms; }
  double explained_outside_ms() const { return explained_outside_ms_; }
  /// A change that suits the layers of a claim, and the kind of tensors that the program uses.
  Change change_for(Change::Kind kind, const Claim& claim) const;

  bool is_open(uint32_t event) const { return !claimed_[event] && scope.holds(profile, event); }
  /// Whether its process uses oneDNN, if any does. A data loader's workers run beside the model,
  /// so their ops are not where its time goes.
  bool is_in_model_process(uint32_t event) const { return runs_model_[trace.process_of(event)]; }
  /// Adds this share of an open event's time to the claim, and closes the event.
  bool take(Claim& claim, uint32_t event, double share = 1);
  /// The events that were taken since the last call.
  std::vector<uint32_t> newly_taken() { return std::exchange(newly_taken_, {}); }
  /// Takes a creation, less `kept_ms`, with the gaps around it in its op, which went into making
  /// its descriptor.
  bool take_creation(Claim& claim, uint32_t event, double kept_ms = 0);
  /// Takes the chosen conversions, as `layouts` counts them; `taken` sees each.
  Claim take_conversions(const std::function<bool(const Conversion&)>& is_chosen,
                         const std::function<void(const Conversion&)>& taken = {});
  /// The open executions in order, reorders left out.
  void for_each_compute(const std::function<void(uint32_t event)>& visit) const;

  /// The time of a creation and of the descriptor before it, as far as the trace shows that.
  double creation_ms(uint32_t event) const;
  /// Without the time in which the program was idle.
  double whole_ms() const;
  double idle_ms() const { return idle_ms_; }
  /// How many threads a kernel is given.
  std::optional<double> threads_of_an_op() const;
  /// Whether an op has a primitive in it.
  bool reaches_onednn(uint32_t op) const { return reaches_onednn_[op]; }
  /// The open outermost ops of the processes that run the model.
  void for_each_op(const std::function<void(uint32_t op)>& visit) const;
  /// "53 reorders a step", or "530 reorders in all".
  std::string how_many(int64_t count, std::string_view noun, std::string_view plural = {}) const;
  /// The layers, or else the primitives, where a claim saves most.
  Ranked where(const Claim& claim) const;
  /// With the line that called the event's op, if that was recorded: "conv1 (model.py:88)".
  std::string with_source(const std::string& name, uint32_t event) const;

 private:
  void note_place(Claim& claim, uint32_t event, double ms) const;

  /// Less stalls, and what page faults and a quota took.
  double own_ms(uint32_t event) const;

  const Stalls stalls_;
  double ms_per_fault_ = 0, spread_share_ = 0, explained_outside_ms_ = 0, idle_ms_ = 0;
  bool is_throttled_ = false;
  std::vector<bool> claimed_, runs_model_, reaches_onednn_;
  std::vector<uint32_t> newly_taken_;
  std::vector<LayerKind> layer_kinds_;  ///< by descriptor
};

}  // namespace opscope::advice
