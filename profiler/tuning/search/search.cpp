#include "profiler/tuning/search/search.hpp"

#include "profiler/remedies/catalogue/catalogue.hpp"
#include "profiler/tuning/search/confirmation.hpp"
#include "profiler/tuning/search/memory.hpp"
#include "traces/support/statistics.hpp"

namespace opscope::tuning {
namespace {

template <typename Figure>
std::optional<double> median_of(const std::vector<Run>& runs, Figure Run::* figure) {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (const std::optional<double> value = run.*figure) values.push_back(*value);
  }
  return median(values);
}

void store_figures(const Confirmation& result, Tuning& tuning) {
  const auto ratio = [&](auto figure) {
    const auto before = median_of(result.plain, figure), after = median_of(result.tuned, figure);
    return before && after > 0 ? std::optional(*before / *after) : std::nullopt;
  };
  const Estimate& gain = result.gain.value();
  const double before_ms = median_of(result.plain, &Run::mean_ms).value_or(0),
               chance = comparison::kSignificance / 2;
  tuning.gain = {before_ms, before_ms / gain.speedup(),
                 comparison::RatioTest{gain.low(chance), gain.high(chance), 0},
                 gain.low(chance) > 1    ? Verdict::Faster
                 : gain.high(chance) < 1 ? Verdict::Slower
                                         : Verdict::Same};
  tuning.median_speedup = ratio(&Run::median_ms);
  tuning.throughput_speedup = ratio(&Run::busy_ms);
  tuning.setup_ms = std::max(median_of(result.tuned, &Run::setup_ms).value_or(0) -
                                 median_of(result.plain, &Run::setup_ms).value_or(0),
                             0.0);
  tuning.before_mb = median_of(result.plain, &Run::peak_mb);
  tuning.after_mb = median_of(result.tuned, &Run::peak_mb);
  tuning.calls_compared = result.outputs.calls;
  if (!result.reason.empty()) return;
  tuning.error = result.outputs.error;
  tuning.similarity = result.outputs.similarity;
  tuning.agreement = result.outputs.agreement;
}

class Search {
 public:
  Search(Trials& trials, const SearchOptions& options, Tuning& tuning)
      : options_(options), session_(trials, tuning, options.observer) {
    for (const Candidate& candidate : options.candidates) session_.row(candidate.choice);
  }

  void run() {
    Tuning& tuning = session_.tuning();
    Selection chosen =
        tuning.goal == Goal::Memory ? lower_peak(session_, options_.candidates) : choose_for_time();
    while (!chosen.way.empty()) {
      const Confirmation result = confirm(session_, chosen, options_.keeps_unchecked);
      const auto tighter = result.status == Status::ChangesOutput && first_stage_
                               ? first_stage_->tighten(result.outputs)
                               : std::nullopt;
      if (!tighter) return finish(chosen.way, result);
      for (const Choice& choice : chosen.way) {
        if (!holds(tighter->way, choice.id) && session_.row(choice).status == Status::Kept)
          session_.decide(choice, Status::NotTried,
                          "the remedies that it was timed with were changed");
      }
      chosen = *tighter;
    }
  }

 private:
  template <typename Test>
  std::vector<Candidate> candidates_that(Test test) const {
    std::vector<Candidate> found;
    std::ranges::copy_if(options_.candidates, std::back_inserter(found),
                         [&](const Candidate& candidate) {
                           return test(candidate, *remedies::find_action(candidate.choice.id));
                         });
    return found;
  }

  Selection choose_for_time() {
    using remedies::Action;
    const auto is_rough = [](const Action& a) { return a.switching == Action::Switching::Roughly; };
    const auto racers = candidates_that([&](const Candidate& c, const Action& a) {
      return c.can_race && !a.compiles && !is_rough(a);
    });
    Selection chosen =
        first_stage_.emplace(session_, true, options_.first_run, Selection(), racers).run();
    // A rough switch would disturb the other ways' turns, so it races after them. It can also hide
    // a gain, which is worth runs of its own when there is no other.
    const bool rough_race = !chosen.way.empty();
    const auto rough = candidates_that([&](const Candidate& c, const Action& a) {
      return c.can_race && is_rough(a) && rough_race;
    });
    chosen = Stage(session_, true, options_.first_run, chosen, rough).run();
    const auto loners = candidates_that([&](const Candidate& c, const Action& a) {
      return !a.compiles && (!c.can_race || (is_rough(a) && !rough_race));
    });
    if (racers.empty())
      return compile(
          first_stage_.emplace(session_, false, options_.first_run, chosen, loners).run());
    return compile(Stage(session_, false, {}, chosen, loners).run());
  }

  Selection compile(const Selection& chosen) {
    const auto compilers =
        candidates_that([](const Candidate&, const remedies::Action& a) { return a.compiles; });
    const bool can_race =
        std::ranges::all_of(compilers, &Candidate::can_race) &&
        std::ranges::all_of(chosen.way, [&](const Choice& choice) {
          return remedies::find_action(choice.id)->switching != remedies::Action::Switching::Never;
        });
    return Stage(session_, can_race, options_.first_run, chosen, compilers).run();
  }

  void finish(const Choices& way, const Confirmation& result) {
    for (const Choice& choice : way) {
      TriedRemedy& row = session_.row(choice);
      if (result.status != Status::Kept || !result.reason.empty())
        session_.decide(choice, result.status, result.reason);
      if (!result.reason.empty()) row.error.reset();
      if (result.status == Status::ChangesOutput) row.error = result.outputs.error;
      if (result.status != Status::Kept && result.status != Status::Unchecked) row.speedup.reset();
    }
    if (result.status != Status::Kept) return;
    Tuning& tuning = session_.tuning();
    store_figures(result, tuning);
    if (way.size() > 1) return;
    TriedRemedy& only = session_.row(way[0]);
    only.speedup = tuning.gain.speedup();
    only.setup_ms = tuning.setup_ms;
    if (tuning.before_mb && tuning.after_mb) only.memory_mb = *tuning.after_mb - *tuning.before_mb;
  }

  const SearchOptions& options_;
  Session session_;
  std::optional<Stage> first_stage_;  ///< that has the approximate remedies
};

}  // namespace

void search(Trials& trials, const SearchOptions& options, Tuning& tuning) {
  Search(trials, options, tuning).run();
}

}  // namespace opscope::tuning
