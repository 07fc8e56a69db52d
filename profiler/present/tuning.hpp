#pragma once

#include "profiler/table/result.hpp"
#include "profiler/tuning/result/tuning.hpp"

namespace opscope::present {

Result tuning_result(const tuning::Tuning& tuning);

/// A way to make a tuning permanent.
struct PermanentFix {
  std::string lead;
  remedies::Instructions instructions;
};
std::vector<PermanentFix> permanent_fixes(const tuning::Tuning& tuning);

/// "threads=4, keep-pages"
std::string remedy_names(const tuning::Choices& choices);
/// "kept, 1.31x"
std::string describe_outcome(const tuning::TriedRemedy& remedy);
std::string why_not_kept(const tuning::TriedRemedy& remedy);
/// "Request", or whatever else the times are of.
std::string basis_name(tuning::Basis basis);

}  // namespace opscope::present
