#pragma once

// The one request that the runner is sent, and its one reply. Both are JSON, in files:
//   opscope-runner --messages REQUEST REPLY

#include "layouts/replay_script.hpp"
#include "profiler/messages/reports.hpp"

namespace opscope::messages {

constexpr std::string_view kMessagesFlag = "--messages";

enum class Task : uint8_t { Run, Train, Verify, Plan, Replay, DescribeLibrary };

struct Request {
  Task task = Task::Run;
  std::string model;
  /// As the user gave them, without their dashes. The runner checks them.
  NamedTexts options;
  /// The steps of a training to record, counted over all epochs.
  int64_t first_traced_step = 0, end_traced_step = 0;
  ReplayScript script;  ///< for Task::Replay
};

/// A runner's oneDNN, in the words that a trace of it would have. Empty where unknown.
struct LibraryInfo {
  std::string onednn_version, isa, threads;
};

/// It has the member that belongs to the task. A run's only result is its trace.
struct Reply {
  std::optional<TrainReport> train;
  std::optional<VerifyReport> verify;
  std::optional<PlanReport> plan;
  std::optional<ReplayTimes> replay;
  std::optional<LibraryInfo> library;
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
/// These throw an Error for a message that is damaged, or of another version of the format.
Request decode_request(std::string_view json);
Reply decode_reply(std::string_view json);

}  // namespace opscope::messages
