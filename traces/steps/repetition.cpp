#include "traces/steps/repetition.hpp"

#include <algorithm>
#include <numeric>

#include "traces/support/statistics.hpp"

namespace opscope {
namespace {

/// The pattern is sought in a window that grows until it shows a loop.
constexpr size_t kFirstWindow = 1U << 14U;
constexpr size_t kAnchors = 7;

/// The Z-function: at each shift, the length of the common prefix with the whole.
template <typename At>
std::vector<uint32_t> prefix_matches(size_t size, At at) {
  std::vector<uint32_t> matches(size + 1, 0);
  for (size_t shift = 1, left = 0, right = 0; shift < size; ++shift) {
    size_t length = shift < right ? std::min<size_t>(right - shift, matches[shift - left]) : 0;
    while (shift + length < size && at(length) == at(shift + length)) ++length;
    matches[shift] = static_cast<uint32_t>(length);
    if (shift + length > right) {
      left = shift;
      right = shift + length;
    }
  }
  return matches;
}

struct Run {
  size_t first = 0, end = 0, period = 0;
  size_t covered() const { return period == 0 ? 0 : (end - first) / period * period; }
};

/// The best run in which the token at `anchor` comes again one period later.
Run best_run_at(Tokens tokens, size_t anchor) {
  const size_t size = tokens.size();
  const auto forward = prefix_matches(size - anchor, [&](size_t i) { return tokens[anchor + i]; });
  // What lies before the anchor, reversed, is matched against the whole sequence reversed.
  const auto backward = prefix_matches(anchor + 1 + size, [&](size_t i) {
    return i < anchor    ? tokens[anchor - 1 - i]
           : i == anchor ? UINT32_MAX
                         : tokens[size + anchor - i];
  });
  Run best;
  for (size_t period = 1; anchor + period <= size; ++period) {
    const size_t before = backward[size + 1 - period];
    const Run run{anchor - before, anchor + period + forward[period], period};
    if (run.end - run.first >= 2 * period && run.covered() > best.covered()) best = run;
  }
  return best;
}

Run best_run(Tokens tokens) {
  Run best;
  for (size_t i = 0; i < kAnchors && best.covered() < tokens.size(); ++i) {
    const Run run = best_run_at(tokens, tokens.size() * i / kAnchors);
    if (run.covered() > best.covered() ||
        (run.covered() == best.covered() && run.period < best.period)) {
      best = run;
    }
  }
  return best;
}

Run best_run_in_window(Tokens tokens) {
  for (size_t window = kFirstWindow; window < tokens.size(); window *= 8) {
    const size_t offset = (tokens.size() - window) / 2;
    Run run = best_run(tokens.subspan(offset, window));
    if (run.end - run.first < window || 4 * run.period > window) continue;
    run.first += offset;
    run.end += offset;
    while (run.first > 0 && tokens[run.first - 1] == tokens[run.first - 1 + run.period])
      --run.first;
    while (run.end < tokens.size() && tokens[run.end] == tokens[run.end - run.period]) ++run.end;
    // A long inner loop can fill the window without being the main one.
    if (2 * run.covered() >= tokens.size()) return run;
  }
  return best_run(tokens);
}

/// Knuth-Morris-Pratt, taking matches that do not overlap.
void append_occurrences(Tokens tokens, size_t first, size_t end, Tokens pattern,
                        std::vector<size_t>& starts) {
  std::vector<size_t> border(pattern.size(), 0);
  for (size_t i = 1, length = 0; i < pattern.size(); ++i) {
    while (length > 0 && pattern[i] != pattern[length]) length = border[length - 1];
    if (pattern[i] == pattern[length]) ++length;
    border[i] = length;
  }
  for (size_t i = first, length = 0; i < end; ++i) {
    while (length > 0 && tokens[i] != pattern[length]) length = border[length - 1];
    if (tokens[i] == pattern[length]) ++length;
    if (length == pattern.size()) {
      starts.push_back(i + 1 - length);
      length = 0;
    }
  }
}

}  // namespace

Repetition find_repetition(Tokens tokens, bool may_be_cut) {
  const Run run = best_run_in_window(tokens);
  if (run.period == 0) return {};
  // A first step that differs can match the others from its middle on.
  const bool starts_part_way = run.first > 0 && run.end == tokens.size() && !may_be_cut;
  const size_t first = starts_part_way ? run.end - run.covered() : run.first;
  const Tokens pattern = tokens.subspan(first, run.period);
  Repetition repetition{run.period, {}};
  append_occurrences(tokens, 0, first, pattern, repetition.starts);
  append_occurrences(tokens, first, tokens.size(), pattern, repetition.starts);
  return repetition;
}

Repetition find_shuffled_repetition(Tokens tokens) {
  if (tokens.empty()) return {};
  std::vector<size_t> totals(*std::ranges::max_element(tokens) + size_t{1}, 0);
  for (const uint32_t token : tokens) ++totals[token];
  const size_t parts =
      std::reduce(totals.begin(), totals.end(), size_t{0}, std::gcd<size_t, size_t>);
  if (parts < 2) return {};
  Repetition repetition{tokens.size() / parts, {}};
  std::vector<size_t> seen(totals.size(), 0);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const size_t part = i / repetition.period;
    if (++seen[tokens[i]] > totals[tokens[i]] / parts * (part + 1)) return {};
    if (i % repetition.period == 0) repetition.starts.push_back(i);
  }
  return repetition;
}

size_t period_of_times(const std::vector<double>& times) {
  constexpr size_t kLongest = 16;
  constexpr double kNoise = 1.4;
  for (size_t period = 2; period <= kLongest && 4 * period <= times.size(); ++period) {
    if (times.size() % period != 0) continue;
    std::vector<double> typical;
    size_t near_typical = 0;
    for (size_t place = 0; place < period; ++place) {
      std::vector<double> samples;
      for (size_t i = place; i < times.size(); i += period) samples.push_back(times[i]);
      typical.push_back(median(samples).value_or(0));
      for (const double time : samples)
        near_typical += time < kNoise * typical.back() && kNoise * time > typical.back() ? 1 : 0;
    }
    const auto [least, most] = std::ranges::minmax(typical);
    if (most > 2 * least && 4 * near_typical >= 3 * times.size()) return period;
  }
  return 1;
}

}  // namespace opscope
