#pragma once

// What the runner does for each of opscope's commands, and what those share.

#include "profiler/runner/model/builtin_models.hpp"
#include "profiler/runner/request.hpp"
#include "profiler/runner/session.hpp"

namespace opscope::runner {

/// Its result is the trace.
void run(const Request& request);
messages::TrainReport train(const Request& request);
messages::VerifyReport verify(const Request& request);
messages::PlanReport plan(const Request& request);
/// Needs a oneDNN that is verbose and has run nothing yet.
messages::LibraryInfo describe_library();

Graph load_model(const Request& request, const std::optional<DataShape>& data = {});
/// Tells the recorder what runs.
void note_run(const Request& request, const Session& session);
messages::RunInfo describe_run(const Request& request, const std::string& fallbacks = "");
/// Random classes or values.
void draw_target(Session& session, size_t batch, Random& random);

}  // namespace opscope::runner
