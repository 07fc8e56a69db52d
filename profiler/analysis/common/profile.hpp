#pragma once

#include "traces/steps/phases.hpp"
#include "traces/steps/steps.hpp"
#include "traces/support/quantities.hpp"

namespace opscope {

/// A trace with its structure worked out: what every analysis starts from.
struct Profile {
  explicit Profile(Trace source, const StepOptions& options = {})
      : trace(classified(std::move(source))),
        nesting(trace),
        steps(trace, nesting, options),
        phases(trace, nesting) {}
  Profile(const Profile&) = delete;
  Profile& operator=(const Profile&) = delete;

  const Trace trace;
  const Nesting nesting;
  const Steps steps;
  const Phases phases;

 private:
  static Trace classified(Trace source);
};

}  // namespace opscope
