#pragma once

#include <fmt/core.h>

#include "traces/model/trace.hpp"

namespace opscope::bench {

/// Four threads each run marked steps of 50 layers: an op around a creation, a reorder and a
/// convolution. Times vary by a tenth, as real ones do.
inline Trace large_trace(size_t events) {
  constexpr uint32_t kThreads = 4, kLayers = 50;
  Trace trace;
  std::vector<uint32_t> ops, reorders, convolutions;
  for (uint32_t layer = 0; layer < kLayers; ++layer) {
    const uint32_t channels = 8 + 8 * layer;
    ops.push_back(trace.intern_label({"Conv", fmt::format("layer{}", layer)}));
    reorders.push_back(
        trace.intern_descriptor(fmt::format("cpu,reorder,jit:uni,undef,src:f32::blocked:abcd::f0 "
                                            "dst:f32::blocked:ABcd8b8a::f0,,,{0}x{0}x3x3",
                                            channels)));
    convolutions.push_back(trace.intern_descriptor(fmt::format(
        "cpu,convolution,jit:avx2,forward_inference,src:f32:a:blocked:aBcd8b::f0 "
        "wei:f32:a:blocked:ABcd8b8a::f0 dst:f32:a:blocked:aBcd8b::f0,,alg:convolution_direct,"
        "mb1_ic{0}oc{0}_ih8oh8kh3sh1dh0ph1_iw8ow8kw3sw1dw0pw1",
        channels)));
  }
  const uint32_t step = trace.intern_label({"step"});
  const uint32_t process = trace.add_process({100, "job"});
  trace.events.reserve(events + size_t{kThreads} * (4 * kLayers + 1));
  uint64_t random = 1;
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    trace.add_thread({process, 100 + thread});
    int64_t now_ns = 0;
    const auto begin = [&](EventKind kind, uint32_t subject,
                           CacheState cache = CacheState::Unknown) {
      trace.events.push_back({kind, cache, subject, thread, 0, now_ns, 0});
      return trace.events.size() - 1;
    };
    const auto end = [&](uint32_t event, int64_t after_ns) {
      random = random * 6364136223846793005 + 1442695040888963407;
      now_ns += after_ns + static_cast<int64_t>(random >> 33) % (after_ns / 10 + 1);
      trace.events.duration_ms[event] = to_ms(now_ns - trace.events.start_ns[event]);
      now_ns += 40;
    };
    while (trace.events.size() < events / kThreads * (thread + 1)) {
      const uint32_t whole = begin(EventKind::Step, step);
      for (uint32_t layer = 0; layer < kLayers; ++layer) {
        const uint32_t op = begin(EventKind::Op, ops[layer]);
        end(begin(EventKind::Creation, convolutions[layer], CacheState::Hit), 900);
        end(begin(EventKind::Execution, reorders[layer]), 6000);
        end(begin(EventKind::Execution, convolutions[layer]), 40000);
        end(op, 500);
      }
      end(whole, 200);
    }
  }
  trace.finish();
  return trace;
}

}  // namespace opscope::bench
