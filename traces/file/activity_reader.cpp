#include "traces/file/activity_reader.hpp"

namespace opscope::trace_file {
namespace {

constexpr auto kLatest = static_cast<int64_t>(kLatestNs);

int64_t amount(Fields& fields) { return fields.between(0, kLatest); }

template <typename Items>
uint32_t index_into(Fields& fields, const Items& items) {
  return static_cast<uint32_t>(fields.between(0, std::ssize(items)));
}

template <typename Items>
uint32_t index_or_none(Fields& fields, const Items& items) {
  return static_cast<uint32_t>(fields.between(-1, std::ssize(items)));
}

template <typename Enum>
Enum up_to(Fields& fields, Enum last) {
  return static_cast<Enum>(fields.between(0, static_cast<int64_t>(last) + 1));
}

template <typename Item, typename Read>
void read_timed(Fields& fields, std::vector<Item>& items, Read read) {
  for (int64_t time_ns = 0; fields.left() > 0;) {
    time_ns += fields.between(-kLatest - time_ns, kLatest - time_ns);
    items.push_back(read(time_ns));
    if constexpr (requires { items.back().time_ns; }) {
      if (items.size() < 2 || items.end()[-2].time_ns <= time_ns) continue;
      items.pop_back();
      throw Damage("is damaged (its samples are out of order)");
    }
  }
}

Pool read_pool(Fields& fields, const Trace& trace) {
  Pool pool{static_cast<uint32_t>(fields.below(trace.processes.size()))};
  // A kind from a later release still has its library's name.
  if (const uint64_t kind = fields.number(); kind <= static_cast<uint64_t>(PoolKind::Blas))
    pool.kind = static_cast<PoolKind>(kind);
  pool.library = fields.text();
  pool.threads = static_cast<int64_t>(fields.below(kNone));
  if (const Affinity cpus{fields.count(), fields.count(), fields.count()}; cpus.fewest > 0)
    pool.affinity = cpus;
  return pool;
}

}  // namespace

void read_activity(Section type, Fields& fields, Trace& trace) {
  Activity& activity = trace.activity;
  switch (type) {
    case Section::Pool: return activity.pools.push_back(read_pool(fields, trace));
    case Section::Frame:
      return activity.frames.push_back({index_or_none(fields, activity.frames),
                                        std::string(fields.text()), fields.number() != 0});
    case Section::Loads:
      return read_timed(fields, activity.loads, [&](int64_t ns) {
        return PoolLoad{index_into(fields, activity.pools), ns, ns + amount(fields), amount(fields),
                        amount(fields)};
      });
    case Section::Ticks:
      return read_timed(fields, activity.ticks, [&](int64_t ns) {
        return Tick{ns,
                    amount(fields),
                    index_into(fields, activity.pools),
                    index_or_none(fields, trace.threads),
                    index_or_none(fields, activity.frames),
                    up_to(fields, ThreadState::Blocked),
                    amount(fields) != 0};
      });
    case Section::Clocks:
      return read_timed(fields, activity.clocks, [&](int64_t ns) {
        return ThreadClock{index_into(fields, trace.threads), ns, amount(fields), amount(fields),
                           up_to(fields, ThreadClock::Edge::End)};
      });
    case Section::Calls:
      return read_timed(fields, activity.calls, [&](int64_t ns) {
        return CallCounts{index_into(fields, trace.threads),
                          ns,
                          amount(fields),
                          amount(fields),
                          amount(fields),
                          amount(fields),
                          amount(fields)};
      });
    default: return;
  }
}

}  // namespace opscope::trace_file
