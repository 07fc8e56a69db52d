#pragma once

// What each layer costs in each layout, and what follows from choosing among those.

#include "layouts/planner.hpp"
#include "profiler/runner/engine/compiler.hpp"

namespace opscope::runner {

class LayoutCosts {
 public:
  /// One way to run a layer, as some trial ran it.
  struct Option {
    const Instruction* instruction;
    std::vector<double> samples;
    double ms() const;
  };
  struct Conversion {
    size_t layer;  ///< one past the last for the model's outputs
    Desc from, to;
    double ms;
  };
  /// An option per layer.
  using Picks = std::vector<size_t>;

  /// The trials are one graph under different layouts, and must outlive this.
  explicit LayoutCosts(const std::vector<const Program*>& trials);

  /// Runs every conversion that some choice could need.
  std::unique_ptr<Program> conversions_program(const Device& device) const;
  void add_trial_times(size_t trial, const std::vector<double>& call_ms);
  void set_conversion_times(const std::vector<double>& call_ms) { conversion_ms_ = call_ms; }

  Solution solve() const;
  const Picks& picks_of(size_t trial) const { return trial_picks_[trial]; }
  const Option& option(size_t layer, const Picks& picks) const {
    return options_[layer][picks[layer]];
  }
  std::vector<Conversion> conversions(const Picks& picks) const;
  Choices choices(const Picks& picks) const;

 private:
  /// A value's way from its maker to its readers.
  struct Flow {
    std::optional<size_t> maker;
    std::set<size_t> readers;
    std::vector<Desc> read_as;
    Desc held;  ///< for an input or a view, which have no maker
  };
  const std::vector<Read>& reads(size_t layer, size_t option) const;
  size_t option_count(std::optional<size_t> layer) const;
  Desc made_as(const Flow& flow, size_t option) const;
  double conversion_ms(const Desc& from, const Desc& to) const;
  void add_flow(CostGraph& graph, ValueId id, const Flow& flow) const;

  std::vector<const Program*> trials_;
  std::vector<std::vector<Option>> options_;
  std::vector<Picks> trial_picks_;
  std::map<ValueId, Flow> flows_;
  std::vector<std::pair<Desc, Desc>> pairs_;
  std::vector<double> conversion_ms_;
};

}  // namespace opscope::runner
