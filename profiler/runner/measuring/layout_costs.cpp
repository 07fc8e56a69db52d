#include "profiler/runner/measuring/layout_costs.hpp"

#include <algorithm>

#include "traces/support/statistics.hpp"

namespace opscope::runner {
namespace {

template <typename Item>
size_t index_in(std::vector<Item>& items, const Item& item) {
  const auto index = static_cast<size_t>(std::ranges::find(items, item) - items.begin());
  if (index == items.size()) items.push_back(item);
  return index;
}

Desc result_of(const Instruction& instruction) {
  return instruction.produced.empty() ? Desc() : instruction.produced[0].placed.desc;
}

}  // namespace

double LayoutCosts::Option::ms() const {
  return sum_of(samples) / static_cast<double>(samples.size());
}

LayoutCosts::LayoutCosts(const std::vector<const Program*>& trials)
    : trials_(trials), trial_picks_(trials.size()) {
  // Whether a trial ends with instructions that convert its outputs depends on its layout.
  for (size_t layer = 0;
       layer < trials[0]->instructions.size() && trials[0]->instructions[layer].op != "Output";
       ++layer) {
    std::vector<Option>& options = options_.emplace_back();
    for (size_t trial = 0; trial < trials.size(); ++trial) {
      const Instruction& run = trials[trial]->instructions[layer];
      const auto same = std::ranges::find_if(options, [&](const Option& option) {
        return option.instruction->reads == run.reads &&
               result_of(*option.instruction) == result_of(run) &&
               option.instruction->impl == run.impl;
      });
      trial_picks_[trial].push_back(static_cast<size_t>(same - options.begin()));
      if (same == options.end()) options.push_back({&run});
    }
    if (const auto& produced = options[0].instruction->produced; !produced.empty())
      flows_[produced[0].id].maker = layer;
  }
  for (size_t layer = 0; layer <= options_.size(); ++layer) {
    for (size_t option = 0; option < option_count(layer); ++option) {
      for (const auto& [id, desc, held] : reads(layer, option)) {
        flows_[id].held = held;
        flows_[id].readers.insert(layer);
        index_in(flows_[id].read_as, desc);
      }
    }
  }
  std::erase_if(flows_, [](const auto& entry) { return entry.second.readers.empty(); });
  for (const auto& [id, flow] : flows_) {
    for (size_t option = 0; option < option_count(flow.maker); ++option) {
      for (const Desc& to : flow.read_as) {
        if (const Desc from = made_as(flow, option); from != to) index_in(pairs_, {from, to});
      }
    }
  }
}

size_t LayoutCosts::option_count(std::optional<size_t> layer) const {
  return layer && *layer < options_.size() ? options_[*layer].size() : 1;
}

const std::vector<Read>& LayoutCosts::reads(size_t layer, size_t option) const {
  return layer < options_.size() ? options_[layer][option].instruction->reads
                                 : trials_[0]->output_reads;
}

Desc LayoutCosts::made_as(const Flow& flow, size_t option) const {
  return flow.maker ? result_of(*options_[*flow.maker][option].instruction) : flow.held;
}

std::unique_ptr<Program> LayoutCosts::conversions_program(const Device& device) const {
  auto program = std::make_unique<Program>();
  // In a step a conversion's input has just been written. The way there does that for the way back.
  for (const auto& [from, to] : pairs_) {
    const Placed written = program->add_reorder(device, program->fresh(to), program->fresh(from));
    program->add_reorder(device, written, program->fresh(to));
  }
  return program;
}

double LayoutCosts::conversion_ms(const Desc& from, const Desc& to) const {
  if (from == to) return 0;
  return conversion_ms_[2 * static_cast<size_t>(std::ranges::find(pairs_, std::pair(from, to)) -
                                                pairs_.begin()) +
                        1];
}

void LayoutCosts::add_trial_times(size_t trial, const std::vector<double>& call_ms) {
  const Program& program = *trials_[trial];
  for (size_t layer = 0; layer < options_.size(); ++layer) {
    double ms = 0;
    for (size_t call = program.instructions[layer].first_call;
         call < program.instructions[layer].end_call; ++call)
      ms += program.calls[call].is_conversion ? 0 : call_ms[call];
    options_[layer][trial_picks_[trial][layer]].samples.push_back(ms);
  }
}

/// Readers share a conversion, so a value is a node too: its choice is the set of layouts that it
/// is converted to. A reader that misses its layout there pays more than the conversion would have
/// cost.
void LayoutCosts::add_flow(CostGraph& graph, ValueId id, const Flow& flow) const {
  const size_t sets = size_t{1} << flow.read_as.size();
  const size_t node = graph.nodes.size();
  graph.nodes.emplace_back(sets, 0);
  CostGraph::Matrix making(option_count(flow.maker), std::vector<double>(sets));
  double penalty = 0;
  for (size_t option = 0; option < making.size(); ++option) {
    for (size_t bit = 0; bit < flow.read_as.size(); ++bit) {
      const double ms = conversion_ms(made_as(flow, option), flow.read_as[bit]);
      for (size_t set = 0; set < sets; ++set)
        making[option][set] += (set >> bit & 1U) != 0 ? ms : 0;
      penalty = std::max(penalty, 2 * ms);
    }
  }
  flow.maker ? graph.edges.push_back({*flow.maker, node, making})
             : void(graph.nodes[node] = making[0]);
  for (const size_t reader : flow.readers) {
    CostGraph::Matrix missing(option_count(reader), std::vector<double>(sets));
    for (size_t option = 0; option < missing.size(); ++option) {
      for (const Read& read : reads(reader, option)) {
        const auto bit =
            static_cast<size_t>(std::ranges::find(flow.read_as, read.desc) - flow.read_as.begin());
        for (size_t set = 0; read.id == id && set < sets; ++set)
          missing[option][set] += (set >> bit & 1U) != 0 ? 0 : penalty;
      }
    }
    graph.edges.push_back({reader, node, missing});
  }
}

Solution LayoutCosts::solve() const {
  CostGraph graph;
  for (const auto& options : options_) {
    std::vector<double>& costs = graph.nodes.emplace_back();
    for (const Option& option : options) costs.push_back(option.ms());
  }
  graph.nodes.push_back({0});  // reads the outputs
  for (const auto& [id, flow] : flows_) add_flow(graph, id, flow);
  Solution solution = cheapest_choices(graph);
  solution.choices.resize(options_.size());
  return solution;
}

std::vector<LayoutCosts::Conversion> LayoutCosts::conversions(const Picks& picks) const {
  std::vector<Conversion> all;
  std::map<ValueId, std::vector<Desc>> held;
  for (size_t layer = 0; layer <= options_.size(); ++layer) {
    for (const auto& [id, to, made] : reads(layer, layer < picks.size() ? picks[layer] : 0)) {
      const Flow& flow = flows_.at(id);
      const Desc from = made_as(flow, flow.maker ? picks[*flow.maker] : 0);
      const size_t known = held[id].size();
      if (from != to && index_in(held[id], to) == known)
        all.push_back({layer, from, to, conversion_ms(from, to)});
    }
  }
  return all;
}

Choices LayoutCosts::choices(const Picks& picks) const {
  Choices choices;
  for (size_t layer = 0; layer < picks.size(); ++layer) {
    if (const auto& requested = option(layer, picks).instruction->requested)
      choices[layer] = *requested;
  }
  return choices;
}

}  // namespace opscope::runner
