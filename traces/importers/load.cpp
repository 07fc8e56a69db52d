#include "traces/importers/load.hpp"

#include <array>

#include "traces/importers/importers.hpp"
#include "traces/importers/spool.hpp"
#include "traces/importers/verbose_log.hpp"

namespace opscope {
namespace {

/// A table can follow a great deal of the program's own output.
constexpr size_t kLongestHead = size_t{1} << 24U;
constexpr size_t kLargestTable = size_t{256} << 20U;

#define OPSCOPE_IMPORTER_ADDRESS(name) &(name),
constexpr std::array kImporters{OPSCOPE_IMPORTERS(OPSCOPE_IMPORTER_ADDRESS)};
#undef OPSCOPE_IMPORTER_ADDRESS

template <typename Format>
std::vector<const Format*> listed_formats() {
  std::vector<const Format*> formats;
  for (const Importer* importer : kImporters) {
    if (const auto* format = std::get_if<Format>(importer)) formats.push_back(format);
  }
  return formats;
}

}  // namespace

Trace with_origin(Trace trace, const Input& input) {
  trace.facts.file.set(input.name());
  if (!input.damage().empty()) trace.warnings.push_back(input.name() + ": the " + input.damage());
  return trace;
}

Trace load_trace(Input& input) {
  for (const EventFormat* format : listed_formats<EventFormat>()) {
    if (format->recognises(input)) return format->read(input);
  }
  const std::string_view head = input.peek(kLongestHead);
  // A log that also holds a table is read as the log, which tells more.
  const TableFormat* table =
      has_verbose_records(head) ? nullptr : find_table_format(head, listed_formats<TableFormat>());
  // A log's first record can lie any distance in, so its reader takes whatever is left.
  if (table == nullptr) return read_verbose_log(input);
  return with_origin(read_table(*table, input.name(), input.read_all(kLargestTable)), input);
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
