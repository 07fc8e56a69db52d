#pragma once

#include "profiler/messages/reports.hpp"
#include "profiler/table/result.hpp"

namespace opscope::present {

/// `machine` has the facts that the runner does not know, such as the command and the CPU.
Result plan_result(const messages::PlanReport& report, const Facts& machine);
Result train_result(const messages::TrainReport& report, const Facts& machine);
Result verify_result(const messages::VerifyReport& report, const Facts& machine);

/// One sentence: that all layers agree, or which is the first that does not.
std::string verify_verdict(const messages::VerifyReport& report);

}  // namespace opscope::present
