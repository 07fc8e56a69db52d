#pragma once

#include <functional>

#include "profiler/analysis/common/profile.hpp"
#include "profiler/table/writers.hpp"

namespace opscope {

/// Takes the output piece by piece, since it can be many times the trace's size.
using TextSink = std::function<void(std::string_view)>;

/// `run` goes into every row, so that many exports can share a table.
void export_events_csv(const Profile& profile, const std::string& run, const CsvStyle& style,
                       const TextSink& sink);
/// The Trace Event format that Perfetto and chrome://tracing open.
void export_chrome_trace(const Profile& profile, const TextSink& sink);

}  // namespace opscope
