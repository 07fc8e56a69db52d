#include "profiler/tuning/trials/requests.hpp"

#include <cmath>

#include "traces/support/statistics.hpp"

namespace opscope::tuning {
namespace {

constexpr size_t kFewestRequests = 4;

std::vector<const Call*> calls_of(const CallLog& log, const std::string& model) {
  std::vector<const Call*> calls;
  for (const Call& call : log.calls) {
    if (call.model == model) calls.push_back(&call);
  }
  std::ranges::stable_sort(calls, {}, &Call::wall_ms);
  return calls;
}

}  // namespace

std::optional<MainModel> find_main_model(const CallLog& log) {
  struct Sums {
    size_t calls = 0;
    double ms = 0;
    std::set<std::pair<size_t, int64_t>> threads;
  };
  std::map<std::string, Sums> models;
  for (const Call& call : log.calls) {
    Sums& sums = models[call.model];
    // A first call can take longer than all the others.
    sums.ms += sums.calls++ > 0 ? call.end_ms - call.start_ms : 0;
    sums.threads.emplace(call.source, call.thread);
  }
  std::erase_if(models, [](const auto& model) { return model.second.calls < kFewestRequests; });
  if (models.empty()) return std::nullopt;
  const auto& [name, sums] =
      *std::ranges::max_element(models, {}, [](const auto& model) { return model.second.ms; });
  return MainModel{name, sums.threads.size() > 1};
}

size_t warmup_requests(size_t count) { return std::max<size_t>(count / 8, 1); }

std::vector<Timing> requests_of(const CallLog& log, const MainModel& model) {
  const std::vector<const Call*> calls = calls_of(log, model.name);
  std::vector<Timing> requests;
  std::vector<double> gaps;
  for (size_t i = 0; i < calls.size(); ++i) {
    const Call& call = *calls[i];
    const bool is_followed = i + 1 < calls.size() && calls[i + 1]->index == call.index + 1;
    if (is_followed) gaps.push_back(calls[i + 1]->start_ms - call.end_ms);
    // What follows the last call is the end of the program, so it gets the usual gap.
    const double ms =
        call.end_ms - call.start_ms + (is_followed ? gaps.back() : median(gaps).value_or(0));
    if (!call.is_setup && ms > 0 && (is_followed || i + 1 == calls.size()))
      requests.push_back({call.way, call.index, 0, ms});
  }
  return requests;
}

double Traffic::cost_ms() const { return std::sqrt(mean_ms * busy_ms); }

std::optional<Traffic> traffic_of(const CallLog& log, const MainModel& model,
                                  std::optional<size_t> load) {
  std::vector<const Call*> calls = calls_of(log, model.name);
  if (!load && !calls.empty()) calls.erase(calls.begin(), calls.begin() + std::ssize(calls) / 4);
  std::erase_if(calls,
                [&](const Call* call) { return call->is_setup || call->load != load.value_or(0); });
  if (calls.empty()) return std::nullopt;
  Traffic traffic;
  std::vector<double> times;
  std::multiset<double> ends;
  for (const Call* call : calls) {
    times.push_back(call->end_ms - call->start_ms);
    ends.erase(ends.begin(), ends.upper_bound(call->wall_ms));
    const double end_ms = call->wall_ms + times.back();
    traffic.busy_ms += std::max(end_ms - (ends.empty() ? call->wall_ms : *ends.rbegin()), 0.0) /
                       static_cast<double>(calls.size());
    ends.insert(end_ms);
    traffic.most_at_once = std::max(traffic.most_at_once, std::ssize(ends));
  }
  traffic.mean_ms = comparison::mean(times);
  traffic.median_ms = *median(times);
  return traffic;
}

bool time_run(const CallLog& log, const MainModel& model, std::optional<size_t> load, Run& run) {
  if (load || model.is_concurrent) {
    const auto traffic = traffic_of(log, model, load);
    if (!traffic) return false;
    std::tie(run.cost_ms, run.mean_ms, run.median_ms, run.busy_ms) =
        std::tuple(traffic->cost_ms(), traffic->mean_ms, traffic->median_ms, traffic->busy_ms);
    return true;
  }
  const std::vector<const Call*> calls = calls_of(log, model.name);
  const int64_t first_timed = std::max<int64_t>(std::ssize(calls) / 4, 1);
  std::vector<double> times;
  for (const Timing& request : requests_of(log, model)) {
    if (request.block >= first_timed) times.push_back(request.ms);
  }
  if (times.empty()) return false;
  run.cost_ms = run.mean_ms = comparison::mean(times);
  run.median_ms = *median(times);
  const double whole_ms =
      calls.back()->start_ms - calls.front()->start_ms + calls.back()->overhead_ms;
  run.setup_ms = whole_ms - static_cast<double>(calls.size() - 1) * run.mean_ms;
  return true;
}

}  // namespace opscope::tuning
