#pragma once

// The page's data is JSON whose texts are safe to show and of bounded size.

#include <nlohmann/json.hpp>

#include "profiler/present/advice.hpp"
#include "profiler/present/run_summary.hpp"

namespace opscope::present {

using Json = nlohmann::json;

constexpr size_t kWidestCell = 200, kWidestSentence = 2000;

/// Keeps line breaks, and spells out other control characters.
std::string page_text(std::string_view text, size_t width = kWidestSentence);
/// Without a "<", no text in it can end its element.
std::string script_text(const Json& json);
Json remarks_json(const Remarks& remarks);
/// With `ends_with_sum`, the last row stands for all that are not listed.
Json table_json(const Table& table, bool ends_with_sum = false);
Json fix_json(const FixOption& option);

}  // namespace opscope::present
