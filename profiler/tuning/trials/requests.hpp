#pragma once

// A run's requests, as its user waits for them.

#include "profiler/tuning/search/trials.hpp"
#include "profiler/tuning/trials/call_log.hpp"

namespace opscope::tuning {

/// The model that took the most time among those that were called again and again. A request runs
/// from one of its calls to the next, and so holds all the Python and the other models in between.
struct MainModel {
  std::string name;
  bool is_concurrent = false;  ///< it was called from several threads or processes
};
std::optional<MainModel> find_main_model(const CallLog& log);

/// Each has its index as its block. Requests that had to set something up are left out.
std::vector<Timing> requests_of(const CallLog& log, const MainModel& model);
size_t warmup_requests(size_t count);

/// Calls that overlap, with the time in between left out.
struct Traffic {
  double mean_ms = 0, median_ms = 0;
  double busy_ms = 0;  ///< for each call: the inverse of the throughput
  int64_t most_at_once = 0;
  /// A change must not buy one of the two with the other.
  double cost_ms() const;
};
/// Of one load, or else of all calls but the first few.
std::optional<Traffic> traffic_of(const CallLog& log, const MainModel& model,
                                  std::optional<size_t> load);

/// Fills in the times of a run that had one way. `load` is the one to time, if it was a server.
bool time_run(const CallLog& log, const MainModel& model, std::optional<size_t> load, Run& run);

}  // namespace opscope::tuning
