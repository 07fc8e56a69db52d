#include "traces/steps/loop.hpp"

#include <algorithm>

namespace opscope {
namespace {

/// A pattern with fewer distinct keys may be one block of the model rather than all of it.
constexpr size_t kRichPattern = 12;
/// A pattern of at most this many keys may be one layer of a perceptron.
constexpr size_t kLongestLayer = 3;

/// Two or three repeats also occur inside one pass through a network, so they must cover more,
/// and more still where no primitive's sizes back them up.
constexpr size_t kManyRepeats = 4;
constexpr double kCoverageOfManyRepeats = 0.5;
constexpr double kCoverageOfFewRepeats = 0.6;
constexpr double kCoverageOfFewRepeatsWithoutSizes = 0.8;

bool covers_a_tenth_more(const Repetition& a, const Repetition& b) {
  return 10 * a.covered() > 11 * b.covered();
}

using Pattern = std::vector<const Descriptor*>;

Pattern structure_of(const Loop& loop, size_t repeat) {
  const Units& units = loop.units();
  Pattern pattern;
  for (size_t unit = loop.first_unit(repeat); unit < loop.end_unit(repeat); ++unit) {
    if (units.significance(unit) == Significance::Structural &&
        units.kind(unit) == EventKind::Execution)
      pattern.push_back(&units.trace().descriptor(units.event(unit)));
  }
  return pattern;
}

/// In and out, of the products that have one matrix of weights.
std::vector<std::pair<int64_t, int64_t>> linear_widths(const Pattern& pattern) {
  std::vector<std::pair<int64_t, int64_t>> widths;
  for (const Descriptor* d : pattern) {
    const TensorDesc* weights = d->is_product() ? d->tensor("wei") : nullptr;
    if (weights == nullptr || weights->dims.size() < 2) continue;
    const Dims& dims = weights->dims;
    if (std::any_of(dims.begin(), dims.end() - 2, [](int64_t size) { return size > 1; })) continue;
    widths.push_back(d->is_matmul() ? std::pair(dims.end()[-2], dims.back())
                                    : std::pair(dims[1], dims[0]));
  }
  return widths;
}

/// Attention's projections, and then one feed-forward block that widens and narrows again.
bool is_one_transformer_layer(const Pattern& pattern) {
  if (std::ranges::any_of(
          pattern, [](const Descriptor* d) { return d->is_convolution() || d->is_backward; }))
    return false;
  const auto widths = linear_widths(pattern);
  constexpr size_t kFewestProducts = 4, kMostProducts = 7;
  if (widths.size() < kFewestProducts || widths.size() > kMostProducts) return false;
  const auto [widest, model] = std::ranges::max(widths);
  const auto from_model = std::ranges::count(widths, model, &std::pair<int64_t, int64_t>::first);
  return widest > model && from_model + 1 == std::ssize(widths);
}

}  // namespace

double Loop::coverage() const {
  const size_t keys = units_.keys().size();
  return keys == 0 ? 0 : static_cast<double>(repetition_.covered()) / static_cast<double>(keys);
}

bool Loop::is_convincing() const {
  if (repeats() >= kManyRepeats) return coverage() >= kCoverageOfManyRepeats;
  return coverage() >= (units_.has_compute_primitives() ? kCoverageOfFewRepeats
                                                        : kCoverageOfFewRepeatsWithoutSizes);
}

bool Loop::may_be_one_pass() const {
  const Trace& trace = units_.trace();
  if (units_.nesting().has_ops()) return may_be_layers_by_name();
  const Pattern pattern = structure_of(*this, 0);
  if (is_one_transformer_layer(pattern)) return true;
  // Products with weights of other sizes are other layers, and no next step.
  const auto widths = linear_widths(pattern);
  for (size_t i = 1; period() == 1 && !widths.empty() && i < repeats(); ++i) {
    if (linear_widths(structure_of(*this, i)) != widths) return true;
  }
  // A log is often a few pasted lines, and attention alone has four equal products in a row.
  constexpr size_t kFewestInARow = 5;
  size_t longest = 1;
  for (size_t i = 0, run = 1; i < repeats(); ++i)
    longest = std::max(longest, run = is_followed(i) ? run + 1 : 1);
  return trace.facts.source == Source::VerboseLog && distinct_keys_ <= kLongestLayer &&
         longest < kFewestInARow;
}

/// Another profiler's ops show no sizes, so a network's layers look alike. A loop ends with its
/// last repeat and has nothing else between two, where a pass has a stem, a head and changes of
/// size.
bool Loop::may_be_layers_by_name() const {
  const Trace& trace = units_.trace();
  if (trace.has_compute || trace.facts.source == Source::Recording ||
      distinct_keys_ >= kRichPattern)
    return false;
  for (size_t unit = first_unit(0); unit < end_unit(0); ++unit) {
    if (units_.nesting().in_backward_pass(units_.event(unit)) ||
        units_.nesting().layer_label(units_.event(unit)) != kNone)
      return false;
  }
  // No block of layers is this long, with nothing before it and after it.
  constexpr size_t kWholeNetwork = 30;
  if (period() >= kWholeNetwork && repetition_.covered() == units_.keys().size()) return false;
  return repeats() < kManyRepeats ||
         repetition_.starts.front() + repetition_.covered() < units_.keys().size();
}

void Loop::split_epochs() {
  const auto is_backward = [&](size_t key) {
    return units_.nesting().in_backward_pass(units_.event(units_.keys()[key]));
  };
  // A pass through a model turns from backward to forward once at most.
  constexpr size_t kFewestPasses = 3;
  const auto turns_in = [&](size_t start, size_t length) {
    size_t turns = 0;
    for (size_t key = start; key < start + length; ++key)
      turns += is_backward(key) && !is_backward(key + 1 < start + length ? key + 1 : start) ? 1 : 0;
    return turns;
  };
  const size_t start = repetition_.starts.front();
  if (turns_in(start, period()) < kFewestPasses) return;
  const auto tokens = tokens_of(units_.key_hashes(MatchLevel::Features));
  // The validation that follows may be the longer run, so the search ends with the last gradient.
  size_t length = period();
  while (!is_backward(start + length - 1)) --length;
  const Repetition inner = find_repetition(Tokens(tokens).subspan(start, length), false);
  if (inner.starts.size() < kFewestPasses ||
      turns_in(start + inner.starts.front(), inner.period) == 0)
    return;
  const Tokens step = Tokens(tokens).subspan(start + inner.starts.front(), inner.period);
  Repetition steps{inner.period};
  for (size_t key = 0; key + step.size() <= tokens.size(); ++key) {
    if (!std::ranges::equal(step, Tokens(tokens).subspan(key, step.size()))) continue;
    steps.starts.push_back(key);
    key += step.size() - 1;
  }
  adopt(std::move(steps), tokens);
}

void Loop::find_in_order() {
  search_ever_more_loosely();
  if (is_convincing() || !units_.has_primitives_in_ops()) return;
  // A compiler traces the model with thousands of ops that compute nothing.
  units_.drop_keys_without_primitives();
  repetition_ = {};
  search_ever_more_loosely();
}

void Loop::search_ever_more_loosely() {
  const bool may_be_cut = static_cast<bool>(units_.trace().facts.cut);
  for (const MatchLevel level : {MatchLevel::Features, MatchLevel::Kinds}) {
    const auto tokens = tokens_of(units_.key_hashes(level));
    Repetition found = find_repetition(tokens, may_be_cut);
    if (covers_a_tenth_more(found, repetition_)) adopt(std::move(found), tokens);
    if (coverage() >= kGoodCoverage) break;
  }
  if (!units_.has_primitives_in_ops()) return;
  // A small input can keep an op off oneDNN, and it is still the same op.
  const auto names = units_.key_hashes(MatchLevel::Names);
  const auto tokens = tokens_of(names);
  Repetition found = find_repetition(tokens, may_be_cut);
  if (found.covered() >= repetition_.covered() && found.period > 0 && sizes_agree(found, names))
    adopt(std::move(found), tokens);
}

/// Whether the ops at one place in the pattern have the same sizes, wherever they show any.
bool Loop::sizes_agree(const Repetition& found, const std::vector<uint64_t>& names) const {
  const auto sizes = units_.key_hashes(MatchLevel::Features);
  for (size_t place = 0; place < found.period; ++place) {
    std::optional<uint64_t> seen;
    for (const size_t start : found.starts) {
      const size_t key = start + place;
      const bool shows_sizes = sizes[key] != names[key];
      if (!shows_sizes) continue;
      if (seen.value_or(sizes[key]) != sizes[key]) return false;
      seen = sizes[key];
    }
  }
  return true;
}

void Loop::find_shuffled() {
  const auto tokens = tokens_of(units_.key_hashes(MatchLevel::Features));
  Repetition found = find_shuffled_repetition(tokens);
  // By chance, the order can repeat every second step.
  const bool splits_further = found.starts.size() > repeats() && found.period >= kRichPattern;
  if (found.covered() > repetition_.covered() || splits_further) adopt(std::move(found), tokens);
}

void Loop::adopt(Repetition found, const std::vector<uint32_t>& tokens) {
  repetition_ = std::move(found);
  const auto first = tokens.begin() + static_cast<ptrdiff_t>(repetition_.starts.front());
  std::vector<uint32_t> pattern(first, first + static_cast<ptrdiff_t>(period()));
  std::ranges::sort(pattern);
  distinct_keys_ =
      static_cast<size_t>(std::unique(pattern.begin(), pattern.end()) - pattern.begin());
}

void Loop::join_blocks() {
  std::vector<size_t>& starts = repetition_.starts;
  const bool is_back_to_back = starts.back() - starts.front() == (repeats() - 1) * period();
  if (distinct_keys_ >= kRichPattern || !is_back_to_back) return;
  size_t blocks = blocks_by_context();
  const bool may_be_perceptron = units_.has_structural_units() &&
                                 !units_.has_compute_primitives() && period() <= kLongestLayer;
  if (blocks < 2 && may_be_perceptron) blocks = blocks_by_time();
  if (blocks < 2 || repeats() % blocks != 0) return;
  const size_t steps = repeats() / blocks;
  for (size_t step = 0; step < steps; ++step) starts[step] = starts[step * blocks];
  starts.resize(steps);
  repetition_.period *= blocks;
}

/// In a model of identical blocks, only the auxiliary ops around them show where a step ends. A
/// lone primitive is told from its neighbours by its exact sizes.
size_t Loop::blocks_by_context() const {
  std::vector<uint64_t> contexts(repeats() - 1, 0);
  for (size_t i = 0; i < contexts.size(); ++i) {
    if (period() == 1) contexts[i] = units_.signature(first_unit(i), MatchLevel::Exact);
    for (size_t unit = first_unit(i); unit < first_unit(i + 1); ++unit) {
      if (units_.significance(unit) == Significance::Auxiliary && !is_primitive(units_.kind(unit)))
        contexts[i] = combine_hashes(contexts[i], units_.signature(unit, MatchLevel::Names));
    }
  }
  const Repetition outer = find_repetition(tokens_of(contexts), /*may_be_cut=*/true);
  const bool covers_half = 2 * outer.covered() >= repeats();
  return covers_half ? outer.period : 1;
}

/// Ops off oneDNN show no sizes, so the layers of a perceptron differ in their times alone.
size_t Loop::blocks_by_time() const {
  std::vector<double> times_ms(repeats(), 0);
  for (size_t i = 0; i < repeats(); ++i) {
    for (size_t unit = first_unit(i); unit < end_unit(i); ++unit)
      times_ms[i] += units_.trace().events.duration_ms[units_.event(unit)];
  }
  return period_of_times(times_ms);
}

}  // namespace opscope
