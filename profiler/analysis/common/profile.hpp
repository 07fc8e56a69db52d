#pragma once

#include "profiler/table/result.hpp"
#include "traces/steps/steps.hpp"

namespace opscope {

/// A trace with its structure worked out: what every analysis starts from.
struct Profile {
  explicit Profile(Trace source, const StepOptions& options = {})
      : trace(classified(std::move(source))), nesting(trace), steps(trace, nesting, options) {}
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  /// A result with the environment, the warnings and a line on what ran.
  Result start_result() const;

  /// "12.5% of it", or of the logged work where the wall time is unknown.
  std::string share_of_step(double ms) const;

  const Trace trace;
  const Nesting nesting;
  const Steps steps;

 private:
  static Trace classified(Trace source);
};

}  // namespace opscope
