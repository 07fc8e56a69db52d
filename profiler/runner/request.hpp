#pragma once

#include "profiler/messages/messages.hpp"
#include "profiler/runner/engine/settings.hpp"
#include "profiler/runner/model/feeds.hpp"

namespace opscope::runner {

struct DataOptions {
  std::string folder;
  int64_t epochs = 1;
  std::optional<int64_t> limit;
  /// The steps to record, counted over all epochs.
  int64_t first_traced = 0, end_traced = 0;
};

/// A message with its options checked and parsed.
struct Request {
  std::string model;
  Settings settings;
  FeedOptions feeds;
  int64_t steps = 20;
  std::optional<int64_t> warmup, threads;
  std::string outputs_folder, target_file;
  DataOptions data;
  double tolerance = 1e-3;
  /// The switches as they came out, for the trace.
  std::vector<std::pair<std::string, std::string>> switches;
};

Settings on_reference_kernels(Settings settings);

Request parse_request(const messages::Request& message);

}  // namespace opscope::runner
