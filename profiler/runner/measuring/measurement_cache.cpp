#include "profiler/runner/measuring/measurement_cache.hpp"

#include <fmt/core.h>
#include <omp.h>

#include "profiler/runner/engine/library.hpp"

namespace opscope::runner {

MeasurementCache::MeasurementCache(const std::string& work)
    : StoredNumbers(fmt::format("onednn-{}-threads-{}", onednn_version(), omp_get_max_threads()),
                    fmt::format("{} {}", onednn_isa(), work)) {}

}  // namespace opscope::runner
