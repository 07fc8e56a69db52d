#pragma once

// Text from a trace is never markup. Qt guesses in labels, tooltips and charts, so these stop it.

#include <QLabel>

#include "profiler/table/result.hpp"

namespace opscope::gui {

/// Keeps line breaks, and spells out other control characters.
QString to_qt(std::string_view text);
/// For our own sentences, in which commands stand between backticks.
QString prose(std::string_view text);
/// "peak_rss_mb" as "peak rss mb". The name of a variable stays as it is.
QString key_as_words(std::string_view key);
QString file_name(const std::string& path);
/// For the places that always take HTML.
QString as_html(const QString& plain);
QLabel* plain_label(const QString& text = {}, bool bold = false);
/// "Label: text", a line each.
QString remarks_text(const std::vector<Result::Remark>& remarks);

/// For the saved results of other commands, which come as tables.
QString cell_text(const Table& table, size_t row, std::string_view key);
/// 0 where the value is unknown.
double cell_number(const Table& table, size_t row, std::string_view key);

}  // namespace opscope::gui
