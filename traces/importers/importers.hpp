#pragma once

// Every format that opscope reads. To add one, define an Importer in a file of its own in this
// folder, and name it in the list below.

#include <variant>

#include "traces/importers/tables.hpp"
#include "traces/support/input.hpp"

/// Event formats are tried in this order. If none fits, the table whose header comes first in the
/// text is read.
#define OPSCOPE_IMPORTERS(IMPORTER) \
  IMPORTER(kTraceFile)              \
  IMPORTER(kVerboseLog)             \
  IMPORTER(kSavedResult)            \
  IMPORTER(kRemedyFile)             \
  IMPORTER(kChromeTrace)            \
  IMPORTER(kOwnCsv)                 \
  IMPORTER(kPaddleTable)            \
  IMPORTER(kMxnetTable)             \
  IMPORTER(kPytorchTable)           \
  IMPORTER(kPaddleSummary)          \
  IMPORTER(kBenchdnnReport)         \
  IMPORTER(kBreakdownTable)         \
  IMPORTER(kTfliteTable)            \
  IMPORTER(kOpenvinoCsv)            \
  IMPORTER(kOpenvinoCounters)

namespace opscope {

/// How far an event format should peek to know its own.
constexpr size_t kUsualHead = size_t{1} << 16U;

/// A format that is told by its first bytes, and reads the input itself.
struct EventFormat {
  bool (*recognises)(Input& input);  ///< may only peek
  Trace (*read)(Input& input);
};

using Importer = std::variant<EventFormat, TableFormat>;

#define OPSCOPE_DECLARE_IMPORTER(name) extern const Importer name;
OPSCOPE_IMPORTERS(OPSCOPE_DECLARE_IMPORTER)
#undef OPSCOPE_DECLARE_IMPORTER

/// Gives a trace the name of its file, and a warning if that was cut short or corrupt.
Trace with_origin(Trace trace, const Input& input);

}  // namespace opscope
