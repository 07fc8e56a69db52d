#include "traces/model/activity.hpp"

#include <algorithm>
#include <array>

namespace opscope {

std::string_view to_string(PoolKind kind) {
  constexpr std::array kNames{"other",        "main thread", "Python", "OpenMP",
                              "ONNX Runtime", "TBB",         "Eigen",  "OpenBLAS"};
  return kNames.at(static_cast<size_t>(kind));
}

void Activity::append(const Activity& more, uint32_t first_process, uint32_t first_thread) {
  const auto first_pool = static_cast<uint32_t>(pools.size());
  const auto first_frame = static_cast<uint32_t>(frames.size());
  const auto shift = [](uint32_t& index, uint32_t by) { index += index != kNone ? by : 0; };
  for (const Pool& pool : more.pools) pools.emplace_back(pool).process += first_process;
  for (const PoolLoad& load : more.loads) loads.emplace_back(load).pool += first_pool;
  for (const StackFrame& frame : more.frames) shift(frames.emplace_back(frame).caller, first_frame);
  for (const ThreadClock& clock : more.clocks) clocks.emplace_back(clock).thread += first_thread;
  for (const CallCounts& call : more.calls) calls.emplace_back(call).thread += first_thread;
  for (Tick tick : more.ticks) {
    tick.pool += first_pool;
    shift(tick.thread, first_thread);
    shift(tick.frame, first_frame);
    ticks.push_back(tick);
  }
}

void Activity::finish(int64_t origin_ns) {
  const auto order = [&]<typename Item>(std::vector<Item>& items) {
    std::ranges::stable_sort(items, {}, &Item::time_ns);
    for (Item& item : items) item.time_ns -= origin_ns;
  };
  order(ticks);
  order(clocks);
  order(calls);
  for (PoolLoad& load : loads) load.start_ns -= origin_ns, load.end_ns -= origin_ns;
}

}  // namespace opscope
