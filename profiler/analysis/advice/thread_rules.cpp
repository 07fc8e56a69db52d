#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "profiler/analysis/advice/rules.hpp"
#include "traces/frameworks/frameworks.hpp"
#include "traces/frameworks/thread_pools.hpp"
#include "traces/support/text.hpp"

namespace opscope::advice {
namespace {

/// A shorter op would not repay waking the threads.
constexpr double kShortestSharedMs = 0.5;
constexpr double kHardlyRuns = 0.02;

/// How many threads are in the framework at once, on average while any is.
double concurrent_callers(const Analysis& analysis) {
  const Trace& trace = analysis.trace;
  const Events& events = trace.events;
  const auto runs_a_graph = [&](uint32_t event) {
    return events.kind[event] == EventKind::Call &&
           traits_of(trace.framework_of(trace.label(event))).callers_join_pool;
  };
  // Such a caller wants a CPU for its whole call, and often loses it between two ops.
  const bool counts_calls =
      main_traits(trace.facts).callers_join_pool && trace.has(EventKind::Call);
  double summed_ns = 0;
  double covered_ns = 0;
  int64_t until_ns = 0;
  for (uint32_t event = 0; event < events.size(); ++event) {
    if (!(counts_calls ? runs_a_graph(event) : analysis.profile.nesting.is_unit(event)) ||
        !analysis.is_in_model_process(event) || !analysis.scope.holds(analysis.profile, event))
      continue;
    const int64_t end_ns = events.end_ns(event);
    summed_ns += static_cast<double>(end_ns - events.start_ns[event]);
    covered_ns += static_cast<double>(
        std::max<int64_t>(end_ns - std::max(until_ns, events.start_ns[event]), 0));
    until_ns = std::max(until_ns, end_ns);
  }
  return covered_ns > 0 ? std::round(summed_ns / covered_ns) : 1;
}

/// The most that sharing the CPUs better could gain: the work itself would still have to be done.
double time_beyond_the_work(const Analysis& analysis) {
  double working_ms = 0;
  for (const PoolUse& pool : analysis.threads.pools) working_ms += pool.working_ms;
  const double unused =
      1 - working_ms / (analysis.threads.wall_ms * usable_cpus(analysis.trace.facts).value_or(1));
  return std::max(analysis.threads.spin_share ? unused : 0,
                  analysis.threads.wait_share.value_or(0)) *
         analysis.whole_ms();
}

/// A pool that loses the fight hardly runs, so its waiting counts too.
int pools_that_want_cpus(const Analysis& analysis, double least_ms) {
  const double workers = analysis.threads_of_an_op().value_or(HUGE_VAL) - 1;
  int count = 0;
  for (const PoolUse& own : analysis.threads.pools) {
    const double wanted_ms = own.run_ms + own.wait_ms;
    if (!is_compute_pool(own.pool->kind) || wanted_ms <= least_ms) continue;
    // Each session has a pool, and they show as one with more workers than any session has.
    const bool is_several = sole_user_of(own.pool->kind) != Framework::Other &&
                            wanted_ms > 1.5 * workers * analysis.threads.wall_ms;
    count += is_several ? 2 : 1;
  }
  return count;
}

/// Where nothing says how many there are, the pools show whether there is only the caller.
std::optional<double> threads_for_an_op(const Analysis& analysis) {
  if (const auto stated = analysis.threads_of_an_op()) return stated;
  const auto& pools = analysis.threads.pools;
  const bool is_alone = !pools.empty() && std::ranges::none_of(pools, [&](const PoolUse& own) {
    return is_compute_pool(own.pool->kind) && own.run_ms > kHardlyRuns * analysis.threads.wall_ms;
  });
  return is_alone && !analysis.trace.facts.threads && !analysis.trace.facts.framework_threads
             ? std::optional(1.0)
             : std::nullopt;
}

/// On a small machine one thread may well be a choice, unless long ops leave a CPU unused.
bool could_use_a_second_cpu(const Analysis& analysis, double cpus) {
  constexpr double kOneCore = 1.2;
  if (!analysis.threads.busy_share || concurrent_callers(analysis) > 1 ||
      *analysis.threads.busy_share * cpus > kOneCore)
    return false;
  double long_ms = 0;
  analysis.for_each_op([&](uint32_t op) {
    const double ms = analysis.trace.events.duration_ms[op];
    const OpClass kind = analysis.trace.label(op).op_class();
    if (ms >= kShortestSharedMs && (kind == OpClass::Convolution || kind == OpClass::Product))
      long_ms += ms;
  });
  return 2 * long_ms > analysis.whole_ms();
}

std::string waiting_text(const Analysis& analysis) {
  const auto share = analysis.threads.wait_share;
  return share ? fmt::format(" Threads waited for a CPU for {} of the time that they wanted one.",
                             format_percent(*share))
               : "";
}

}  // namespace

std::optional<Finding> spinning_threads(Analysis& analysis) {
  constexpr double kLeastSpin = 0.1, kLeastWait = 0.1, kMostlySpin = 0.5;
  const ThreadUse& use = analysis.threads;
  if (!use.spin_share || *use.spin_share < kLeastSpin) return std::nullopt;
  std::map<PoolKind, double> spinning_ms;
  double all_ms = 0;
  for (const PoolUse& pool : use.pools) {
    all_ms += pool.working_ms + pool.spinning_ms;
    if (is_compute_pool(pool.pool->kind) && pool.spinning_ms > 0)
      spinning_ms[pool.pool->kind] += pool.spinning_ms;
  }
  Ranking pools;
  std::vector<Change> changes;
  double pools_spin_ms = 0;
  for (const auto& [kind, ms] : spinning_ms) {
    if (ms < kLeastSpin / 2 * all_ms) continue;
    pools.add(std::string(to_string(kind)), ms);
    pools_spin_ms += ms;
    if (const Framework user = sole_user_of(kind); user != Framework::Other)
      changes.insert(changes.begin(), {.kind = Change::Kind::StopSpinning, .framework = user});
    else if (kind == PoolKind::OpenMp)
      changes.push_back({Change::Kind::StopOpenMpSpinning});
    else if (kind == PoolKind::Blas)
      changes.push_back({Change::Kind::UseOneBlasThread});
  }
  if (pools.empty()) return std::nullopt;
  changes.resize(1, {Change::Kind::ShareCpus});
  const bool fight = use.wait_share > kLeastWait &&
                     pools_that_want_cpus(analysis, kLeastSpin / 2 * all_ms) > 1 &&
                     concurrent_callers(analysis) < 2;
  Finding finding{.where = pools.top(),
                  .evidence = fmt::format(
                      "{} of the CPU time goes to threads that spin while they wait for work.",
                      format_percent(*use.spin_share)),
                  .changes = changes};
  if (fight) {
    finding.evidence += " Several pools fight: each keeps its CPUs while another has work to do." +
                        waiting_text(analysis);
    return saving_between(0, time_beyond_the_work(analysis), finding);
  }
  // Spinning between the ops of one request is what makes the next op start at once.
  if (pools_spin_ms < kMostlySpin * all_ms ||
      analysis.idle_ms() + (analysis.profile.steps.are_bare_calls()
                                ? use.wall_ms - analysis.spent.wall_ms.value_or(0)
                                : 0) <
          kLeastSpin * use.wall_ms)
    return std::nullopt;
  finding.evidence +=
      " That makes no request slower, but keeps the CPUs busy while the program is idle.";
  return finding;
}

std::optional<Finding> pinned_threads(Analysis& analysis) {
  const Facts& facts = analysis.trace.facts;
  const double offered = std::min<double>(facts.cpus_offered.only().value_or(1),
                                          std::ceil(facts.cpu_quota.only().value_or(HUGE_VAL)));
  std::optional<int64_t> cpu;
  for (const PoolUse& pool : analysis.threads.pools) {
    if (pool.run_ms < kHardlyRuns * analysis.threads.wall_ms || !pool.pool->affinity) continue;
    const Affinity& cpus = *pool.pool->affinity;
    if (cpus.first != cpus.last || cpu.value_or(cpus.first) != cpus.first) return std::nullopt;
    cpu = cpus.first;
  }
  const bool threads_wait = analysis.threads.wait_share > 0.1;
  if (!cpu || offered < 2 || (main_traits(facts).pins_callers && !threads_wait))
    return std::nullopt;
  // Threads that spin for each other on one CPU lose more than their share of it.
  const double most_ms =
      threads_wait ? analysis.whole_ms() : analysis.spent.busy_ms * (1 - 1 / offered);
  return saving_between(
      0, most_ms,
      {.where = {{"the whole run"}},
       .evidence = fmt::format(
           "All the program's threads are confined to CPU {}, though it was started with {:g}.{}",
           *cpu, offered, waiting_text(analysis)),
       .changes = {{Change::Kind::UnpinThreads}}});
}

std::optional<Finding> serial_ops(Analysis& analysis) {
  constexpr double kOneCore = 1.15, kLeastShare = 0.15;
  const Trace& trace = analysis.trace;
  const double cpus = usable_cpus(trace.facts).value_or(1);
  const double threads = std::min(threads_for_an_op(analysis).value_or(cpus), cpus);
  // Ops that wait for a CPU, or have only a share of them, use few for that reason.
  if (threads < 2 || !(analysis.threads.wait_share < 0.1) || concurrent_callers(analysis) > 1)
    return std::nullopt;
  std::map<std::string_view, std::pair<TickSums, std::vector<uint32_t>>> by_name;
  analysis.for_each_op([&](uint32_t op) {
    // `threads` is the main framework's, and another may have been given just one.
    const bool may_have_one =
        &traits_of(trace.framework_of(trace.label(op))) != &main_traits(trace.facts) &&
        trace.facts.framework_threads.only().value_or(1) == 1;
    if (trace.events.duration_ms[op] < kShortestSharedMs || may_have_one) return;
    auto& [sums, ops] = by_name[trace.label(op).name];
    sums.add(analysis.ticks.of(op));
    ops.push_back(op);
  });
  TickSums serial;
  std::vector<uint32_t> ops;
  for (const auto& [name, own] : by_name) {
    const auto cores = own.first.cores_used(analysis.ticks.tick_ms());
    if (!cores || *cores > kOneCore || *cores < 1 / kOneCore / kOneCore) continue;
    serial.add(own.first);
    ops.insert(ops.end(), own.second.begin(), own.second.end());
  }
  if (ops.empty() || serial.ops_ms < kLeastShare * analysis.whole_ms()) return std::nullopt;
  Claim claim;
  for (const uint32_t op : ops) analysis.take(claim, op);
  analysis.explain_outside(serial.ops_ms);
  const Ranked where = analysis.where(claim);
  return saving_between(
      0, serial.ops_ms * (1 - 1 / threads),
      {.where = where,
       .evidence = fmt::format(
           "{} on one core, though {:g} threads are there for them. They take {} of the time.",
           analysis.how_many(claim.events, "op"), threads,
           format_percent(serial.ops_ms / analysis.whole_ms())),
       .changes = {{Change::Kind::RunRequestsSideBySide}}});
}

std::optional<Finding> thread_count(Analysis& analysis) {
  const Facts& run = analysis.trace.facts;
  const bool is_sequential = run.runtime == Runtime::Sequential;
  const bool callers_join = main_traits(run).callers_join_pool;
  const auto threads = analysis.threads_of_an_op(), allowed = usable_cpus(run);
  if (!threads || !allowed || run.called_in_region ||
      (analysis.trace.has_compute && analysis.spent.primitives.exec_calls == 0 &&
       !run.framework_threads && !main_traits(run).has_own_kernels_only))
    return std::nullopt;
  const double cpus = std::ceil(*allowed);
  const double many_cpus = main_traits(run).starts_with_one_thread ||
                                   (*threads == 1 && could_use_a_second_cpu(analysis, *allowed))
                               ? 2
                               : 4;
  // Callers share a thread pool, and each gets a team of its own from OpenMP.
  const bool has_teams = run.runtime == Runtime::OpenMp || (!run.runtime && run.framework_threads);
  const double callers = has_teams || callers_join ? concurrent_callers(analysis) : 1;
  const double wanted = has_teams ? *threads * callers : *threads + callers - 1;
  const std::string facts = fmt::format(
      "The kernels ran on {:g} thread{}{}, with {:g} usable CPU{}.", *threads,
      *threads == 1 ? "" : "s",
      callers > 1 ? fmt::format(" for {}{:g} callers at once", has_teams ? "each of " : "", callers)
                  : "",
      cpus, cpus == 1 ? "" : "s");
  if (is_sequential && cpus >= many_cpus) {
    return Finding{.where = {{"the whole run"}},
                   .evidence = facts + " This build has no threading.",
                   .changes = {{Change::Kind::UseThreadedBuild}},
                   .rows = ReportRows{GroupKey::Thread}};
  }
  const bool too_many = *threads > 1 && wanted > cpus;
  if (!too_many && (wanted > 1 || cpus < many_cpus)) return std::nullopt;
  const double best = std::max(1.0, has_teams ? std::floor(cpus / callers) : cpus - callers + 1);
  Finding finding{
      .where = {{"the whole run"}},
      .evidence = facts + (too_many ? " Threads that wait for a CPU hold up every kernel." +
                                          waiting_text(analysis)
                                    : " The rest stand idle."),
      .changes = {{Change::Kind::SetThreads, std::llround(best)}},
      .rows = ReportRows{GroupKey::Thread}};
  if (!analysis.threads.wait_share) return finding;
  return saving_between(
      0, too_many ? time_beyond_the_work(analysis) : analysis.spent.busy_ms * (1 - 1 / best),
      finding);
}

}  // namespace opscope::advice
