#pragma once

// A request as its user sees it. docs/reports.md gives the method.

#include "profiler/analysis/common/profile.hpp"

namespace opscope {

/// Means over the steady requests, but for the median.
struct RequestTimes {
  int64_t count = 0;
  double calls = 0;  ///< of models
  double preparing_ms = 0, model_ms = 0, between_calls_ms = 0, following_ms = 0;
  /// The work for a request on threads that call no model.
  double other_threads_ms = 0;
  /// Without a known step of preparation, all that lies outside the calls counts as following.
  bool knows_preparing = false;
  double median_ms = 0;
  /// From one request to the next, while the process has none in hand.
  double idle_ms = 0;

  double mean_ms() const {
    return preparing_ms + model_ms + between_calls_ms + following_ms + other_threads_ms;
  }
};

/// Needs a recording whose steps are calls of a model.
std::optional<RequestTimes> request_times(const Profile& profile);

/// The idle time that lies inside a mean steady step.
double idle_ms_per_step(const Profile& profile, const std::optional<RequestTimes>& requests);

}  // namespace opscope
