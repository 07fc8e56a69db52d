#pragma once

#include "profiler/analysis/advice/advise.hpp"
#include "profiler/remedies/catalogue/catalogue.hpp"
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

/// One way to fix a finding. Its code is not to be mixed with another's.
struct FixOption {
  std::string framework;  ///< empty where the trace leaves no doubt about it
  remedies::Instructions instructions;
};
std::vector<FixOption> fix_options(const Profile& profile, const Finding& finding);
/// The code, with what must be known about it as comments; the text alone if there is no code.
std::string pasteable(const remedies::Instructions& instructions);
/// The instructions' text as a sentence, after the framework if there is one.
std::string fix_lead(const FixOption& option);

}  // namespace opscope::present
