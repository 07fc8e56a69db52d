#pragma once

// A thread that sleeps has no ticks. With --stacks, a thread of our own notes where in Python it
// is.

namespace opscope::capture {

void watch_blocked_threads();
/// Before a fork, which Python warns of in a process with other threads.
void stop_watching_blocked_threads();
/// In the child of a fork.
void forget_watcher();

}  // namespace opscope::capture
