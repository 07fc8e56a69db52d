#pragma once

// What a program's threads did, apart from its events. Times are on the events' clock.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace opscope {

constexpr uint32_t kNone = UINT32_MAX;

/// The numbers are part of the trace format.
enum class PoolKind : uint8_t { Other, Main, Python, OpenMp, OnnxRuntime, Tbb, Eigen, Blas };

std::string_view to_string(PoolKind kind);

/// The CPUs that some threads may run on.
struct Affinity {
  int64_t fewest = 0;  ///< that any one of them has
  int64_t first = 0, last = 0;
};

/// The threads that one library started in one process.
struct Pool {
  uint32_t process = 0;
  PoolKind kind = PoolKind::Other;
  std::string library;
  int64_t threads = 0;  ///< the most that lived at once
  std::optional<Affinity> affinity;
};

/// What the scheduler counted for a pool's threads between two times.
struct PoolLoad {
  uint32_t pool = 0;
  int64_t start_ns = 0, end_ns = 0;
  int64_t run_ns = 0, wait_ns = 0;  ///< on a CPU, and waiting for one
};

/// The numbers are part of the trace format.
enum class ThreadState : uint8_t { Working, Spinning, Blocked };

/// A look at one thread, which stands for its time since the look before.
struct Tick {
  int64_t time_ns = 0, weight_ns = 0;
  uint32_t pool = 0;
  uint32_t thread = kNone;  ///< of Trace::threads, which has only those with events
  uint32_t frame = kNone;   ///< the innermost, with `record --stacks`
  ThreadState state = ThreadState::Working;
  /// Since the tick before with `record --stacks`, and otherwise ever.
  bool met_denormals = false;
};

/// A function, as called through one chain of others.
struct StackFrame {
  uint32_t caller = kNone;
  std::string function;
  bool is_python = false;
};

/// A thread's own counts where a call or a part of a request begins or ends, or the thread does.
struct ThreadClock {
  enum class Edge : uint8_t { None, Start, End };
  uint32_t thread = 0;
  int64_t time_ns = 0, cpu_ns = 0;
  int64_t sleeps = 0;  ///< how often it has given up its CPU
  Edge edge = Edge::None;
};

/// What was counted in a call of a model.
struct CallCounts {
  uint32_t thread = 0;
  int64_t time_ns = 0;  ///< inside the call
  int64_t autograd_nodes = 0;
  /// Of a text model's input: its sizes, its longest row without padding, and all its padding.
  /// Of any other input, only its first size, in `rows`.
  int64_t rows = 0, length = 0, longest = 0, padding = 0;
};

/// Ticks, clocks and calls are in order of time.
struct Activity {
  std::vector<Pool> pools;
  std::vector<PoolLoad> loads;
  std::vector<Tick> ticks;
  std::vector<StackFrame> frames;  ///< callers first
  std::vector<ThreadClock> clocks;
  std::vector<CallCounts> calls;

  void append(const Activity& more, uint32_t first_process, uint32_t first_thread);
  /// Puts them in order, and counts time from the origin.
  void finish(int64_t origin_ns);
};

}  // namespace opscope
