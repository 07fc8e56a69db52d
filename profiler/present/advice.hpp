#pragma once

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/remedies/remedy.hpp"
#include "profiler/table/result.hpp"

namespace opscope::present {

Result advice_result(const Profile& profile, const Advice& advice);
/// Ends a report with the first finding, if there is one.
void add_top_finding(const Profile& profile, const Advice& advice, Result& report);

/// "saves about 3.1 ms a step (12% of it)"
std::string saving_text(const Profile& profile, const Finding& finding);
std::string evidence_text(const Finding& finding);
/// Lines of code are indented by two blanks.
std::string instructions_text(const remedies::Instructions& instructions);
std::string fix_text(const std::vector<remedies::Fix>& fixes);

}  // namespace opscope::present
