#pragma once

// A timer on each thread's CPU clock notes where the thread is. All of these need a ThreadsLock.
//
// The program cannot tell. The kernel raises such a timer's signal only as the thread returns to
// its own code, so no system call is interrupted. The signal is one that glibc keeps for itself, so
// the program can neither block, await nor handle it. The handler takes no lock and allocates
// nothing.

#include "profiler/capture/sampling/threads.hpp"

namespace opscope::capture {

/// False where the above does not hold, and no thread is given a timer.
bool can_tick();
void take_tick_signal();
void start_ticks(SampledThread& thread);
void stop_ticks(SampledThread& thread);
/// In a fork's child.
void forget_ticks(SampledThread& thread);

}  // namespace opscope::capture
