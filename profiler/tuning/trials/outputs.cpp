#include "profiler/tuning/trials/outputs.hpp"

#include <cmath>
#include <fstream>

#include "traces/support/statistics.hpp"

namespace opscope::tuning {
namespace {

constexpr double kUnlike = 1;

template <typename Value>
std::vector<Value> load(const SavedCall& call, const SavedRows& rows) {
  std::vector<Value> values(rows.bytes / sizeof(Value));
  std::ifstream file(call.file, std::ios::binary);
  file.seekg(static_cast<std::streamoff>(rows.offset));
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(values.size() * sizeof(Value)));
  if (!file) values.clear();
  return values;
}

/// Values from this size on are a mask, such as -1e9, beside which every error would look small.
double mask_size(const std::vector<float>& values) {
  constexpr double kLeastMask = 1e3, kAboveTheSmall = 300;
  if (std::ranges::none_of(values, [](float value) { return std::abs(value) >= kLeastMask; }))
    return INFINITY;
  std::vector<double> sizes;
  for (const float value : values) {
    // Most of a tensor can be masked, so only what cannot be a mask is the yardstick.
    if (value != 0 && std::abs(value) < kLeastMask) sizes.push_back(std::abs(value));
  }
  return std::max(kLeastMask, kAboveTheSmall * median(sizes).value_or(INFINITY));
}

/// How far one side of two calls differs.
struct Difference {
  double error = 0, similarity = 1;
  bool are_wholes_equal = true;
  int64_t labels = 0, equal_labels = 0;
  bool has_wholes = false;

  void add_reals(const std::vector<float>& a, const std::vector<float>& b, size_t width) {
    const double mask = mask_size(a);
    double largest = 0, largest_difference = 0;
    for (size_t row = 0; row < a.size(); row += width) {
      double squares = 0, apart = 0;
      for (size_t i = row; i < std::min(row + width, a.size()); ++i) {
        const double x = a[i], y = b[i];
        if (std::abs(x) < mask && std::isfinite(y)) {
          largest = std::max(largest, std::abs(x));
          largest_difference = std::max(largest_difference, std::abs(x - y));
          squares += x * x + y * y;
          apart += (x - y) * (x - y);
        } else if (x != y && !(std::isnan(x) && std::isnan(y))) {
          const double share = std::isfinite(x - y) ? std::abs((x - y) / x) : kUnlike;
          error = std::max(error, share);
          similarity = std::min(similarity, 1 - share * share / 2);
        }
      }
      // This is the cosine where the two rows are as long, and less where they are not.
      if (squares > 0) similarity = std::min(similarity, 1 - apart / squares);
    }
    if (largest_difference > 0)
      error = std::max(error, largest > 0 ? largest_difference / largest : kUnlike);
  }

  void add(const SavedCall& first, const SavedRows& a, const SavedCall& second,
           const SavedRows& b) {
    has_wholes |= a.kind == SavedRows::Kind::Whole;
    if (a.kind != b.kind || a.shape != b.shape || a.bytes != b.bytes) {
      are_wholes_equal = false;
    } else if (a.kind == SavedRows::Kind::Real || a.kind == SavedRows::Kind::Padding) {
      const double without_these = similarity;
      const auto x = load<float>(first, a), y = load<float>(second, b);
      are_wholes_equal &= x.size() == y.size();
      if (x.size() == y.size()) add_reals(x, y, std::max<size_t>(a.width, 1));
      if (a.kind == SavedRows::Kind::Padding) similarity = without_these;
    } else if (a.kind == SavedRows::Kind::Whole) {
      are_wholes_equal &= load<char>(first, a) == load<char>(second, b);
    } else {
      const auto x = load<int64_t>(first, a), y = load<int64_t>(second, b);
      labels += std::ssize(x);
      for (size_t i = 0; i < std::min(x.size(), y.size()); ++i)
        equal_labels += x[i] == y[i] ? 1 : 0;
    }
  }

  double worst_error() const { return are_wholes_equal ? error : std::max(error, kUnlike); }
  bool meets(const OutputStandard& standard) const {
    return standard.similarity ? are_wholes_equal && similarity >= *standard.similarity
                               : worst_error() <= standard.tolerance;
  }
};

using Side = std::optional<std::vector<SavedRows>> SavedCall::*;

Difference difference(const SavedCall& first, const SavedCall& second, Side side) {
  const std::vector<SavedRows>&a = *(first.*side), &b = *(second.*side);
  Difference found{.are_wholes_equal = a.size() == b.size()};
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) found.add(first, a[i], second, b[i]);
  return found;
}

/// Finds the reference run's calls that had the same inputs.
class Counterparts {
 public:
  Counterparts(const CallLog& reference, const OutputStandard& standard) : standard_(&standard) {
    std::map<Occurrence, int64_t> seen;
    for (const Call& call : reference.calls) {
      if (!call.saved) continue;
      by_inputs_.emplace(key_of(call, seen), &call);
      by_place_.emplace(std::tuple(call.process, call.model, call.index), &call);
    }
  }

  /// To be asked of every saved call in order, since a model with state may answer a repeat
  /// otherwise.
  std::vector<const Call*> of(const Call& call) {
    std::vector<const Call*> own, others;
    for (auto [match, end] = by_inputs_.equal_range(key_of(call, seen_)); match != end; ++match)
      (match->second->process == call.process ? own : others).push_back(match->second);
    if (!own.empty() || !others.empty()) return own.empty() ? others : own;
    // One model's input can be another's output, and so differ by rounding.
    for (auto [match, end] = by_place_.equal_range({call.process, call.model, call.index});
         match != end; ++match) {
      const SavedCall& saved = *match->second->saved;
      if (saved.inputs && call.saved->inputs &&
          difference(saved, *call.saved, &SavedCall::inputs).meets(*standard_))
        own.push_back(match->second);
    }
    return own;
  }

 private:
  using Occurrence = std::tuple<size_t, std::string, uint64_t>;
  using Key = std::tuple<std::string, uint64_t, int64_t>;
  Key key_of(const Call& call, std::map<Occurrence, int64_t>& seen) const {
    return {call.model, call.saved->digest,
            standard_->is_unordered ? 0 : seen[{call.source, call.model, call.saved->digest}]++};
  }

  const OutputStandard* standard_;
  std::multimap<Key, const Call*> by_inputs_;
  std::multimap<std::tuple<std::string, std::string, int64_t>, const Call*> by_place_;
  std::map<Occurrence, int64_t> seen_;
};

/// A model that gives nothing again and again has its results somewhere else. One such call may
/// only load weights.
bool is_unseen(const Call& call) {
  return !call.saved->outputs || (call.saved->outputs->empty() && call.index > 0);
}

}  // namespace

OutputCheck compare_outputs(const CallLog& reference, const CallLog& other, size_t way,
                            const OutputStandard& standard) {
  using enum OutputCheck::Outcome;
  Counterparts counterparts(reference, standard);
  OutputCheck check;
  Difference all;
  bool has_unseen = false;
  std::map<std::string, std::pair<double, double>> compared_and_counted;  // by model
  for (const Call& call : other.calls) {
    if (!call.saved) continue;
    const std::vector<const Call*> matches = counterparts.of(call);
    if (call.way != way) continue;
    has_unseen |= is_unseen(call);
    if (!call.saved->outputs || call.saved->outputs->empty()) continue;
    const bool counts = standard.counts_every_call || !call.acted.empty();
    compared_and_counted[call.model].second += counts ? 1 : 0;
    std::optional<Difference> nearest;
    for (const Call* match : matches) {
      if (!match->saved->outputs) continue;
      const Difference found = difference(*match->saved, *call.saved, &SavedCall::outputs);
      if (!nearest || found.worst_error() < nearest->worst_error()) nearest = found;
      if (found.meets(standard)) break;
    }
    if (!nearest) continue;
    compared_and_counted[call.model].first += counts ? 1 : 0;
    check.calls += counts ? 1 : 0;
    check.error =
        std::max(check.error, standard.similarity ? nearest->error : nearest->worst_error());
    all.similarity = std::min(all.similarity, nearest->similarity);
    // A call's whole numbers and texts are one answer, which is the same or is not.
    const bool has_answer = nearest->has_wholes || !nearest->are_wholes_equal;
    if (!counts && nearest->are_wholes_equal) continue;
    all.labels += nearest->labels + (has_answer ? 1 : 0);
    all.equal_labels += nearest->equal_labels + (has_answer && nearest->are_wholes_equal ? 1 : 0);
  }
  if (standard.similarity && check.calls > 0) check.similarity = all.similarity;
  if (standard.similarity && all.labels > 0)
    check.agreement = static_cast<double>(all.equal_labels) / static_cast<double>(all.labels);
  // A lower precision may choose another token, and so other inputs for what follows.
  const double least_share = standard.similarity || standard.is_unordered ? 0.5 : 0.9;
  const bool is_different =
      standard.similarity
          ? std::min(all.similarity, check.agreement.value_or(1)) < *standard.similarity
          : check.error > standard.tolerance;
  const bool has_other_inputs = std::ranges::any_of(compared_and_counted, [&](const auto& model) {
    return model.second.first < least_share * model.second.second;
  });
  check.outcome = is_different                                               ? Different
                  : has_other_inputs                                         ? OtherInputs
                  : has_unseen                                               ? Unseen
                  : check.calls == 0                                         ? NothingCompared
                  : standard.similarity && check.calls < kFewestSimilarCalls ? TooFew
                                                                             : Same;
  return check;
}

}  // namespace opscope::tuning
