#pragma once

#include "profiler/analysis/comparison/waterfall.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

/// For the comparison of a tuning's runs, whose verdict can differ from the tuning's own.
constexpr const char* kBasisBesideTuning =
    "this is of recorded runs. Tune's own figure is of whole requests, and is the one to trust.";

std::string verdict_name(Verdict verdict);
Result comparison_result(const Comparison& comparison);
Table comparison_table(const Comparison& comparison);

/// "12 ms to 9 ms, a speed-up of 1.33x: faster"
std::string describe_judgement(const Judgement& judgement);
/// "Step" where the rows add up to it, and else "Total", with its judgement.
Result::Remark comparison_headline(const Comparison& comparison);
/// "conv2d, now a packed convolution"
std::string row_name(const ComparedRow& row);
std::string bar_name(const Comparison& comparison, const Waterfall::Bar& bar);
std::string bar_value(const Waterfall::Bar& bar);
/// What ran on each side, and how the surroundings differ.
Remarks sides_remarks(const Comparison& comparison);
/// The wall time, the reorders and the creations.
Remarks overhead_remarks(const Comparison& comparison);
/// What the times are, and whether they were tested.
std::string describe_basis(const Comparison& comparison);
std::vector<std::string> comparison_warnings(const Comparison& comparison);

}  // namespace opscope::present
