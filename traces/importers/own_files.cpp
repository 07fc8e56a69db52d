// The trace file, and a command's saved result, which is known only to be refused.

#include "traces/file/trace_file.hpp"
#include "traces/importers/importers.hpp"
#include "traces/importers/load.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {

const Importer kTraceFile = EventFormat{is_trace_file, read_trace_file};

bool is_result_file(std::string_view head) {
  return trim(head).starts_with('{') && contains(head, "\"measured_by\"") &&
         !contains(head, "\"traceEvents\"");
}

const Importer kSavedResult = EventFormat{
    [](Input& input) {
      return is_result_file(input.peek(kUsualHead)) ||
             contains(input.peek(64), "\"opscope_tuning\"");
    },
    [](Input& input) -> Trace {
      throw Error("{} is a command's result, not a trace; `opscope view` opens it alone",
                  input.name());
    }};

const Importer kRemedyFile =
    EventFormat{[](Input& input) {
                  const std::string_view head = input.peek(64);
                  return trim(head).starts_with('{') && contains(head, "\"opscope_remedies\"");
                },
                [](Input& input) -> Trace {
                  throw Error(
                      "{} only lists remedies. Its tuning's traces and result are in the folder "
                      "that `tune` wrote beside it, whose name ends in -runs",
                      input.name());
                }};

}  // namespace opscope
