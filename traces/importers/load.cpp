#include "traces/importers/load.hpp"

#include "traces/file/trace_file.hpp"
#include "traces/importers/chrome_trace.hpp"
#include "traces/importers/spool.hpp"
#include "traces/importers/tables.hpp"
#include "traces/importers/verbose_log.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

constexpr size_t kUsualHead = size_t{1} << 16U;
/// A table can follow a great deal of the program's own output.
constexpr size_t kLongestHead = size_t{1} << 24U;

/// A log that also holds a table is read as the log, which tells more.
bool has_verbose_records(std::string_view head) {
  return contains(head, "_verbose,") && (contains(head, ",exec,") || contains(head, ",create"));
}

Trace read_other_profile(Input& input, const TableFormat* format) {
  constexpr size_t kLargestTable = size_t{256} << 20U;
  const std::string text = format != nullptr ? input.read_all(kLargestTable) : input.read_all();
  Trace trace = format != nullptr ? read_table(*format, input.name(), text)
                                  : read_chrome_trace(input.name(), text);
  trace.facts.file.set(input.name());
  if (!input.damage().empty()) trace.warnings.push_back(input.name() + ": the " + input.damage());
  return trace;
}

}  // namespace

bool is_result_file(std::string_view head) {
  return trim(head).starts_with('{') && contains(head, "\"measured_by\"") &&
         !contains(head, "\"traceEvents\"");
}

Trace load_trace(Input& input) {
  if (is_trace_file(input)) return read_trace_file(input);
  if (has_verbose_records(input.peek(kUsualHead))) return read_verbose_log(input);
  if (is_result_file(input.peek(kUsualHead)))
    throw Error("{} is a command's result, not a trace; `opscope view` opens it alone",
                input.name());
  if (is_chrome_trace(input.peek(kUsualHead))) return read_other_profile(input, nullptr);
  const std::string_view head = input.peek(kLongestHead);
  const TableFormat* format = has_verbose_records(head) ? nullptr : find_table_format(head);
  return format != nullptr ? read_other_profile(input, format) : read_verbose_log(input);
}

Trace load_trace(const std::string& path) {
  if (is_spool(path)) {
    Trace trace = read_spool(path);
    trace.warnings.push_back(path + ": this is the raw spool of a recording that did not finish");
    return trace;
  }
  Input input(path);
  return load_trace(input);
}

Trace load_traces(const std::vector<std::string>& paths) {
  std::vector<Trace> traces;
  traces.reserve(paths.size());
  for (const std::string& path : paths) traces.push_back(load_trace(path));
  return merge(std::move(traces));
}

}  // namespace opscope
