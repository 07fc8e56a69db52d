#pragma once

#include "profiler/analysis/prediction/benchdnn.hpp"
#include "profiler/analysis/prediction/whatif.hpp"
#include "profiler/table/result.hpp"

namespace opscope::present {

Result whatif_result(const Profile& profile, const WhatIf& whatif);

Result benchdnn_result(const Profile& profile, const std::vector<BenchdnnCommand>& commands);
/// A shell script, since a table for people would cut the commands.
std::string benchdnn_script(const std::vector<BenchdnnCommand>& commands);

}  // namespace opscope::present
