#pragma once

namespace opscope::capture {

/// The variable in which a library with ITT looks for a collector to load.
constexpr const char* kIttCollectorVariable = "INTEL_LIBITTNOTIFY64";

/// The recorder's own path, if the caller is OpenVINO's CPU plugin and the user has named no other
/// collector. Otherwise null.
const char* itt_collector_for(const void* caller);

}  // namespace opscope::capture
