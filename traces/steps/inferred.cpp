// Steps found from the repetition in a trace.

#include <algorithm>

#include "traces/steps/lane.hpp"
#include "traces/steps/repetition.hpp"
#include "traces/steps/signatures.hpp"

namespace opscope {
namespace {

constexpr double kGoodCoverage = 0.9;
/// A pattern with fewer distinct parts may be one block of the model rather than all of it.
constexpr size_t kRichPattern = 12;
constexpr size_t kSmallestModel = 3;

uint64_t combined(uint64_t a, uint64_t b) { return (a ^ (a >> 29U)) * 0x9E37'79B9'7F4A'7C15 + b; }

std::vector<uint32_t> numbered(const std::vector<uint64_t>& hashes) {
  std::unordered_map<uint64_t, uint32_t> numbers;
  std::vector<uint32_t> tokens;
  tokens.reserve(hashes.size());
  for (const uint64_t hash : hashes) {
    tokens.push_back(numbers.try_emplace(hash, numbers.size()).first->second);
  }
  return tokens;
}

/// A lane's outermost ops and loose primitives, and the loop in them.
class LoopFinder {
 public:
  LoopFinder(const Trace& trace, const Nesting& nesting, const Signatures& signatures, Lane& lane)
      : trace_(&trace), nesting_(&nesting), signatures_(&signatures), lane_(&lane) {
    collect_units();
  }

  /// 2 with primitives, 1 with structural ops alone, else 0.
  int substance() const { return substance_; }
  size_t size() const { return key_units_.size(); }
  size_t period() const { return loop_.period; }
  double coverage() const {
    return size() == 0 ? 0 : static_cast<double>(loop_.covered()) / static_cast<double>(size());
  }
  /// Two or three repeats also occur inside one pass through a network.
  bool is_convincing() const {
    return coverage() >= (loop_.starts.size() < 4 ? (substance_ == 2 ? 0.6 : 0.8) : 0.5);
  }

  void find_in_order() {
    search();
    if (is_convincing() || inner_primitives_.empty()) return;
    // A compiler traces the model with thousands of ops that compute nothing.
    std::erase_if(key_units_, [&](uint32_t unit) {
      return !is_primitive(trace_->events.kind[event_of(unit)]) &&
             !std::ranges::binary_search(inner_primitives_, unit, {},
                                         &std::pair<uint32_t, uint32_t>::first);
    });
    loop_ = {};
    search();
  }

  void find_shuffled() {
    const auto tokens = numbered(key_hashes(Likeness::Features));
    Repetition loop = find_shuffled_repetition(tokens);
    // By chance, the order can repeat every second step.
    const bool splits_further =
        loop.starts.size() > loop_.starts.size() && loop.period >= kRichPattern;
    if (loop.covered() > loop_.covered() || splits_further) adopt(std::move(loop), tokens);
  }

  void cut_lane() {
    if (distinct_ < kRichPattern) join_blocks();
    const size_t repeats = loop_.starts.size();
    const size_t tail = key_end(repeats - 1);
    // Between two repeats lies the end of one step and the start of the next. What also follows
    // the last repeat is the end; the rest leads in.
    const size_t lead_first =
        matched_forward(key_end(repeats - 2), key_first(repeats - 1), tail).first;
    std::vector<size_t> firsts;
    for (size_t i = 0; i < repeats; ++i) {
      firsts.push_back(
          lead_in(i > 0 ? key_end(i - 1) : 0, key_first(i), lead_first, key_first(repeats - 1)));
    }
    for (size_t i = 0; i < repeats; ++i) {
      const bool is_followed =
          i + 1 < repeats && loop_.starts[i + 1] == loop_.starts[i] + loop_.period;
      const size_t first = position(firsts[i]);
      const size_t end = position(
          is_followed ? firsts[i + 1]
                      : matched_forward(key_end(repeats - 2), lead_first, key_end(i)).second);
      lane_->cuts.push_back({first, end, start_ns(first),
                             is_followed ? start_ns(end) : last_end_ns(*trace_, *lane_, first, end),
                             !is_followed});
    }
  }

 private:
  void search() {
    const bool may_be_cut = static_cast<bool>(trace_->facts.cut);
    for (const Likeness likeness : {Likeness::Features, Likeness::Kinds}) {
      const auto tokens = numbered(key_hashes(likeness));
      Repetition loop = find_repetition(tokens, may_be_cut);
      if (10 * loop.covered() > 11 * loop_.covered()) adopt(std::move(loop), tokens);
      if (coverage() >= kGoodCoverage) break;
    }
    if (inner_primitives_.empty()) return;
    // A small input can keep an op off oneDNN, and it is still the same op.
    const auto names = key_hashes(Likeness::Names);
    const auto tokens = numbered(names);
    Repetition loop = find_repetition(tokens, may_be_cut);
    if (loop.covered() >= loop_.covered() && loop.period > 0 && sizes_agree(loop, names))
      adopt(std::move(loop), tokens);
  }

  /// Whether the ops at one place in the pattern have the same sizes, wherever they show any.
  bool sizes_agree(const Repetition& loop, const std::vector<uint64_t>& names) const {
    const auto sizes = key_hashes(Likeness::Features);
    for (size_t place = 0; place < loop.period; ++place) {
      std::optional<uint64_t> seen;
      for (const size_t start : loop.starts) {
        const size_t at = start + place;
        if (sizes[at] == names[at]) continue;
        if (seen.value_or(sizes[at]) != sizes[at]) return false;
        seen = sizes[at];
      }
    }
    return true;
  }

  uint32_t event_of(size_t unit) const { return lane_->events[units_[unit]]; }
  Weight weight_of(size_t unit) const { return signatures_->weight(event_of(unit)); }
  uint64_t name_of(size_t unit) const { return signatures_->of(event_of(unit), Likeness::Names); }
  int64_t start_ns(size_t position) const {
    return trace_->events.start_ns[lane_->events[position]];
  }
  size_t key_first(size_t repeat) const { return key_units_[loop_.starts[repeat]]; }
  size_t key_end(size_t repeat) const {
    return key_units_[loop_.starts[repeat] + loop_.period - 1] + 1;
  }

  /// Where a step that begins with this unit begins: the ranges that open just before are its own.
  size_t position(size_t unit) const {
    if (unit == units_.size()) return lane_->events.size();
    size_t at = units_[unit];
    while (at > 0 && nesting_->parent(lane_->events[at]) == lane_->events[at - 1] &&
           (unit > 0 || trace_->events.kind[lane_->events[at - 1]] == EventKind::Layer)) {
      --at;
    }
    return at;
  }

  void collect_units() {
    std::vector<uint32_t> structural;
    std::unordered_map<uint32_t, uint32_t> latest_unit_of_thread;
    for (uint32_t position = 0; position < lane_->events.size(); ++position) {
      const uint32_t event = lane_->events[position];
      const bool computes = trace_->events.kind[event] == EventKind::Execution &&
                            signatures_->weight(event) == Weight::Structural;
      if (computes) substance_ = 2;
      if (nesting_->is_unit(event)) {
        const auto unit = static_cast<uint32_t>(units_.size());
        units_.push_back(position);
        if (nesting_->has_ops()) latest_unit_of_thread[trace_->events.thread[event]] = unit;
        if (signatures_->weight(event) == Weight::Structural) structural.push_back(unit);
      } else if (computes) {
        const uint32_t unit = latest_unit_of_thread[trace_->events.thread[event]];
        inner_primitives_.emplace_back(unit, event);
        if (weight_of(unit) != Weight::Structural) structural.push_back(unit);
      }
    }
    if (!inner_primitives_.empty()) {
      std::ranges::sort(inner_primitives_);
      std::ranges::sort(structural);
      structural.erase(std::unique(structural.begin(), structural.end()), structural.end());
    }
    key_units_ = std::move(structural);
    if (!key_units_.empty()) {
      substance_ = std::max(substance_, 1);
      return;
    }
    for (uint32_t unit = 0; unit < units_.size(); ++unit) {
      if (weight_of(unit) == Weight::Light) key_units_.push_back(unit);
    }
  }

  std::vector<uint64_t> key_hashes(Likeness likeness) const {
    std::vector<uint64_t> hashes;
    hashes.reserve(size());
    auto inner = inner_primitives_.begin();
    for (const uint32_t unit : key_units_) {
      uint64_t hash = combined(signatures_->of(event_of(unit), likeness),
                               nesting_->layer_label(event_of(unit)));
      for (; inner != inner_primitives_.end() && inner->first == unit; ++inner) {
        if (likeness != Likeness::Names)
          hash = combined(hash, signatures_->of(inner->second, likeness));
      }
      hashes.push_back(hash);
    }
    return hashes;
  }

  void adopt(Repetition loop, const std::vector<uint32_t>& tokens) {
    loop_ = std::move(loop);
    const auto first = tokens.begin() + static_cast<ptrdiff_t>(loop_.starts.front());
    std::vector<uint32_t> pattern(first, first + static_cast<ptrdiff_t>(loop_.period));
    std::ranges::sort(pattern);
    distinct_ = static_cast<size_t>(std::unique(pattern.begin(), pattern.end()) - pattern.begin());
  }

  /// In a model of identical blocks, only the light ops around them show where a step ends. A lone
  /// primitive is told from its neighbours by its exact sizes.
  void join_blocks() {
    const size_t repeats = loop_.starts.size();
    if (loop_.starts.back() - loop_.starts.front() != (repeats - 1) * loop_.period) return;
    std::vector<uint64_t> contexts(repeats - 1, 0);
    for (size_t i = 0; i + 1 < repeats; ++i) {
      if (loop_.period == 1) contexts[i] = signatures_->of(event_of(key_first(i)), Likeness::Exact);
      for (size_t unit = key_first(i); unit < key_first(i + 1); ++unit) {
        if (weight_of(unit) == Weight::Light &&
            !is_primitive(trace_->events.kind[event_of(unit)])) {
          contexts[i] = combined(contexts[i], name_of(unit));
        }
      }
    }
    const Repetition outer = find_repetition(numbered(contexts), true);
    size_t blocks = 2 * outer.covered() >= repeats ? outer.period : 1;
    if (blocks < 2 && substance_ == 1 && loop_.period <= kSmallestModel) blocks = blocks_by_time();
    if (blocks < 2 || repeats % blocks != 0) return;
    for (size_t i = 0; i < repeats / blocks; ++i) loop_.starts[i] = loop_.starts[i * blocks];
    loop_.starts.resize(repeats / blocks);
    loop_.period *= blocks;
  }

  /// Ops off oneDNN show no sizes, so the layers of a perceptron differ in their times alone.
  size_t blocks_by_time() const {
    std::vector<double> times;
    for (size_t i = 0; i < loop_.starts.size(); ++i) {
      times.push_back(0);
      for (size_t unit = key_first(i); unit < key_end(i); ++unit)
        times.back() += trace_->events.duration_ms[event_of(unit)];
    }
    return period_of_times(times);
  }

  /// Walks [first, end) and the units from `other` together while they agree; returns both ends.
  std::pair<size_t, size_t> matched_forward(size_t first, size_t end, size_t other) const {
    std::pair matched{first, other};
    while (first < end && other < units_.size()) {
      if (name_of(first) == name_of(other) && weight_of(first) == weight_of(other)) {
        if (weight_of(first) == Weight::None &&
            is_primitive(trace_->events.kind[event_of(first)])) {
          ++first, ++other;
        } else {
          matched = {++first, ++other};
        }
      } else if (weight_of(first) == Weight::None) {
        ++first;
      } else if (weight_of(other) == Weight::None) {
        ++other;
      } else {
        break;
      }
    }
    return matched;
  }

  /// Walks back from `unit`, not past `floor`, over what matches the lead-in [first, end).
  size_t lead_in(size_t floor, size_t unit, size_t first, size_t end) const {
    while (unit > floor) {
      const bool is_creation = trace_->events.kind[event_of(unit - 1)] == EventKind::Creation;
      if (is_creation || (end > first && weight_of(unit - 1) == Weight::None)) {
        --unit;
      } else if (end > first && weight_of(end - 1) == Weight::None) {
        --end;
      } else if (end > first &&
                 (name_of(unit - 1) == name_of(end - 1) || both_reorders(unit - 1, end - 1))) {
        --unit, --end;
      } else {
        break;
      }
    }
    return unit;
  }

  /// A different size can make a kernel ask for a different layout.
  bool both_reorders(size_t a, size_t b) const {
    return is_primitive(trace_->events.kind[event_of(a)]) && weight_of(a) == Weight::Light &&
           is_primitive(trace_->events.kind[event_of(b)]) && weight_of(b) == Weight::Light;
  }

  const Trace* trace_;
  const Nesting* nesting_;
  const Signatures* signatures_;
  Lane* lane_;
  std::vector<uint32_t> units_;      ///< positions in the lane
  std::vector<uint32_t> key_units_;  ///< those that the loop is sought in
  std::vector<std::pair<uint32_t, uint32_t>> inner_primitives_;  ///< a unit, and an event in it
  Repetition loop_;
  size_t distinct_ = 0;
  int substance_ = 0;
};

/// Threads that each run the same loop, as in a server.
std::vector<Lane> side_by_side_lanes(const Trace& trace, const Nesting& nesting,
                                     const Signatures& signatures, const Lane& process,
                                     const LoopFinder& merged) {
  std::vector<Lane> threads = lanes_by_thread(trace, process);
  size_t covered = 0;
  size_t period = 0;
  for (Lane& thread : threads) {
    LoopFinder finder(trace, nesting, signatures, thread);
    if (finder.substance() < merged.substance()) continue;
    finder.find_in_order();
    if (finder.coverage() < kGoodCoverage) continue;
    if (period != 0 && finder.period() != period) return {};
    period = finder.period();
    covered += finder.size();
    finder.cut_lane();
  }
  std::erase_if(threads, [](const Lane& lane) { return lane.cuts.empty(); });
  const bool explains_process =
      static_cast<double>(covered) >= kGoodCoverage * static_cast<double>(merged.size());
  return explains_process ? threads : std::vector<Lane>();
}

}  // namespace

std::vector<Lane> inferred_lanes(const Trace& trace, const Nesting& nesting) {
  const Signatures signatures(trace);
  std::vector<Lane> processes = lanes_by_process(trace);
  std::vector<LoopFinder> finders;
  int most_substance = 0;
  for (Lane& process : processes) {
    finders.emplace_back(trace, nesting, signatures, process);
    most_substance = std::max(most_substance, finders.back().substance());
  }
  std::vector<Lane> lanes;
  for (size_t i = 0; i < processes.size(); ++i) {
    // A data loader's workers repeat themselves too, but they do not run the model.
    LoopFinder& finder = finders[i];
    if (finder.substance() < most_substance) continue;
    finder.find_in_order();
    const auto is_unit = [&](uint32_t event) { return nesting.is_unit(event); };
    if (trace.threads.size() > trace.processes.size() &&
        (finder.coverage() < kGoodCoverage || runs_side_by_side(trace, processes[i], is_unit))) {
      auto threads = side_by_side_lanes(trace, nesting, signatures, processes[i], finder);
      std::ranges::move(threads, std::back_inserter(lanes));
      if (!threads.empty()) continue;
    }
    finder.find_shuffled();
    if (!finder.is_convincing()) continue;
    finder.cut_lane();
    lanes.push_back(std::move(processes[i]));
  }
  return lanes;
}

}  // namespace opscope
