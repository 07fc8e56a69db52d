#pragma once

// What the runner does for each of opscope's commands, and what those share.

#include "profiler/runner/model/builtin_models.hpp"
#include "profiler/runner/request.hpp"
#include "profiler/runner/session.hpp"
#include "profiler/table/result.hpp"

namespace opscope::runner {

/// Its result is the trace.
void run(const Request& request);
Result train(const Request& request);
Result verify(const Request& request);
Result plan(const Request& request);
Result whatif(const Request& request);

Graph load_model(const Request& request, const std::optional<DataShape>& data = {});
/// Tells the recorder what runs.
void note_run(const Request& request, const Session& session);
/// With the environment, and a line on what ran.
Result start_result(const Request& request, const std::string& fallbacks = "");
/// Random classes or values.
void draw_target(Session& session, size_t batch, Random& random);
/// `step` and a column per series: means over stretches of steps, few enough to plot.
Section loss_curve(const std::vector<std::pair<std::string, const std::vector<double>*>>& series);

}  // namespace opscope::runner
