#include "traces/importers/verbose_log.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "traces/importers/importers.hpp"
#include "traces/importers/line_prefix.hpp"
#include "traces/importers/lines.hpp"
#include "traces/importers/log_events.hpp"
#include "traces/importers/wrapped_record.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

enum class Dialect { Onednn, Mkldnn, Graph, ZenExecute, ZenCreate, OpenVino };

struct Marker {
  std::string_view text;
  Dialect dialect;
};

constexpr std::array<Marker, 8> kMarkers{{{"onednn_verbose,", Dialect::Onednn},
                                          {"dnnl_verbose,", Dialect::Onednn},
                                          {"mkldnn_verbose,", Dialect::Mkldnn},
                                          {"onednn_graph_verbose,", Dialect::Graph},
                                          {"zendnn_verbose,", Dialect::Onednn},
                                          {"zendnn_primitive_execute,", Dialect::ZenExecute},
                                          {"zendnn_primitive_create,", Dialect::ZenCreate},
                                          {"ov_cpu_verbose,", Dialect::OpenVino}}};

struct MarkerPosition {
  size_t start = std::string_view::npos;
  const Marker* marker = nullptr;
};

MarkerPosition find_marker(std::string_view text) {
  constexpr std::string_view kUsual = kMarkers[0].text;
  if (text.size() >= kUsual.size() && std::memcmp(text.data(), kUsual.data(), kUsual.size()) == 0)
    return {0, kMarkers.data()};
  for (size_t comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    if (comma == 0 || text[comma - 1] != 'e') continue;
    for (const Marker& marker : kMarkers) {
      if (text.substr(0, comma + 1).ends_with(marker.text)) {
        return {comma + 1 - marker.text.size(), &marker};
      }
    }
  }
  return {};
}

/// The value of `count` digits, at most eight, read as one word; empty if one is no digit. Eight
/// bytes must be there.
[[gnu::always_inline]] inline std::optional<uint64_t> digits_at(const char* text, unsigned count) {
  constexpr uint64_t kEach = 0x0101'0101'0101'0101;
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word = (word ^ ('0' * kEach)) << (8 * (8 - count));
  if (((word | (word + 6 * kEach)) & (0xF0 * kEach)) != 0) return std::nullopt;
  word = (word * 10 + (word >> 8U)) & 0x00FF'00FF'00FF'00FF;
  word = (word * 100 + (word >> 16U)) & 0x0000'FFFF'0000'FFFF;
  return (word * 10'000 + (word >> 32U)) & 0xFFFF'FFFF;
}

/// Nearly every stamp is "1798176732056.739014,".
std::optional<int64_t> take_usual_stamp(std::string_view& record) {
  if (std::endian::native != std::endian::little || record.size() < 22 || record[0] > '3' ||
      record[13] != '.' || record[20] != ',')
    return std::nullopt;
  const auto high = digits_at(&record[0], 5), low = digits_at(&record[5], 8),
             fraction = digits_at(&record[14], 6);
  if (!high || !low || !fraction) return std::nullopt;
  record.remove_prefix(21);
  return (*high * 100'000'000 + *low) * 1'000'000 + *fraction;
}

/// Takes the optional version and timestamp off the front of a record.
Stamp take_preamble(std::string_view& record) {
  if (record.size() > 2 && record[0] == 'v' && is_digit(record[1])) {
    record.remove_prefix(record[2] == ',' ? 3 : record.find(',') + 1);
  }
  if (record.empty() || !is_digit(record.front())) return {};
  if (const auto ns = take_usual_stamp(record)) return {Stamp::Quality::Exact, *ns};
  constexpr size_t kMostWholeDigits = 13;
  constexpr uint64_t kLatestMs = 4'000'000'000'000;
  size_t at = 0;
  uint64_t ms = 0;
  for (; at < record.size() && is_digit(record[at]); ++at) ms = ms * 10 + (record[at] & 0xFU);
  const bool in_range = at <= kMostWholeDigits && ms <= kLatestMs;
  uint64_t ns = ms * 1'000'000;
  if (at + 1 < record.size() && (record[at] == '.' || record[at] == ',') &&
      is_digit(record[at + 1])) {
    uint64_t weight = 100'000;
    for (++at; at < record.size() && is_digit(record[at]); ++at, weight /= 10) {
      ns += weight * (record[at] & 0xFU);
    }
  }
  const size_t comma = record.find(',', at);
  record.remove_prefix(comma == std::string_view::npos ? record.size() : comma + 1);
  // oneDNN 2.7 stamps gemm_api records with six digits: "1.68e+12".
  if (comma != at || !in_range) return {Stamp::Quality::Rounded, 0};
  return {Stamp::Quality::Exact, static_cast<int64_t>(ns)};
}

class LogReader {
 public:
  explicit LogReader(Input& input) : input_(&input) { trace_.facts.source.set("verbose log"); }

  Trace read() {
    // Growing would copy the columns again and again. Pages that stay unused cost nothing.
    constexpr size_t kUsualLine = 160, kMostReserved = 1U << 20U;
    trace_.events.reserve(std::min(input_->known_size() / kUsualLine, kMostReserved));
    LineReader lines(*input_);
    while (lines.next(line_)) {
      if (open_ && continue_record()) continue;
      if (!open_isa_.empty() && continue_isa()) continue;
      if (line_.number == widest_.next_line && continue_time()) continue;
      const uint32_t events_before = trace_.events.size();
      if (!read_known_line()) read_line();
      if (line_.text.size() >= widest_.width) note_widest(trace_.events.size() > events_before);
    }
    close_record();
    close_isa();
    finish();
    return std::move(trace_);
  }

 private:
  /// A record that the next line may go on with.
  struct OpenRecord {
    WrappedRecord pieces;
    Dialect dialect;
    uint64_t line;
    const char* problem;  ///< null if it has not been tried as it stands
  };

  /// A terminal can have cut only a line that none is wider than.
  struct WidestLine {
    size_t width = 0;
    uint64_t next_line = 0;  ///< 0 if it made no event
    std::string time;
  };

  void note_widest(bool made_event) {
    widest_.width = line_.text.size();
    widest_.next_line = made_event ? line_.number + 1 : 0;
    if (made_event) widest_.time = line_.text.substr(line_.text.rfind(',') + 1);
  }

  /// For a record that read as whole, since it was wrapped inside its time.
  bool continue_time() {
    const auto ms = continued_time(widest_.time, line_.text);
    if (ms) trace_.events.duration_ms.back() = *ms;
    return ms.has_value();
  }

  void note_prefix(size_t length, std::string_view line) {
    events_.switch_to(length == 0 ? std::nullopt : rank_in_prefix(line.substr(0, length)));
  }

  bool read_known_line() {
    const auto [start, marker] = find_marker(line_.text);
    if (marker == nullptr)
      return !contains(line_.text, "\x1b[") && !contains(line_.text, kZendnnProfileMark);
    if (marker->dialect > Dialect::Mkldnn || !line_.terminated || terminal_width_ > 0) return false;
    std::string_view record = line_.text.substr(start + marker->text.size());
    const Stamp stamp = take_preamble(record);
    VerboseRecordParser::Timed timed;
    if (!parser_.parse_known(record, timed)) return false;
    note_prefix(start, line_.text);
    events_.add(timed, stamp);
    return true;
  }

  /// Processes that share a file can glue several records into one line.
  void read_line() {
    const std::string plain = without_colours(line_.text);
    std::string_view rest = plain;
    MarkerPosition at = find_marker(rest);
    if (at.marker == nullptr) {
      for (const std::string_view piece : split(plain, '\r')) read_zendnn_line(piece);
      return;
    }
    note_prefix(at.start, plain);
    while (at.marker != nullptr) {
      rest.remove_prefix(at.start + at.marker->text.size());
      const MarkerPosition next = find_marker(rest);
      const std::string_view record = rest.substr(0, std::min(next.start, rest.find('\r')));
      const bool ends_line = record.size() == rest.size();
      const bool ends_input = !line_.terminated && ends_line;
      const uint32_t events_before = trace_.events.size();
      const bool may_go_on = ends_line && line_.terminated;
      const bool is_full = may_go_on && plain.size() == terminal_width_;
      const char* problem = ends_input && !input_->damage().empty() ? "the record is cut short"
                            : is_full                               ? nullptr
                                      : read_record(record, at.marker->dialect);
      if (is_full || (problem != nullptr && may_go_on)) {
        open_ = {{record, plain.size()}, at.marker->dialect, line_.number, problem};
      } else {
        skip(problem, line_.number);
      }
      // With no line break after it, the time itself may have been cut.
      if ((ends_input || record.size() == next.start) && trace_.events.size() > events_before &&
          doubtful_++ == 0) {
        first_doubtful_line_ = line_.number;
      }
      at = next;
    }
  }

  void read_zendnn_line(std::string_view line) {
    const size_t start = line.find(kZendnnProfileMark);
    const std::string record =
        start != std::string_view::npos ? zendnn_profile_as_onednn(line) : "";
    if (record.empty()) return;
    note_prefix(start, line);
    skip(read_record(record, Dialect::Onednn), line_.number);
  }

  /// False if this line is no part of the open record.
  bool continue_record() {
    WrappedRecord& pieces = open_->pieces;
    if (find_marker(line_.text).marker != nullptr || !pieces.append(line_.text)) {
      close_record();
      return false;
    }
    open_->problem = nullptr;
    if (pieces.terminal_width() > 0) terminal_width_ = pieces.terminal_width();
    // A line that fills the terminal may have its last digits on the next.
    if (pieces.last_width() == terminal_width_) return true;
    open_->problem = read_record(pieces.text(), open_->dialect);
    if (open_->problem == nullptr) open_.reset();
    return true;
  }

  /// The header's line on the instruction set is the one that is long enough to be wrapped.
  bool continue_isa() {
    if (const auto whole = continued_isa(open_isa_, line_.text)) return open_isa_ = *whole, true;
    close_isa();
    return false;
  }

  void close_isa() {
    if (!open_isa_.empty()) parser_.parse(std::exchange(open_isa_, {}), false);
  }

  void close_record() {
    if (!open_) return;
    skip(open_->problem != nullptr ? open_->problem
                                   : read_record(open_->pieces.text(), open_->dialect),
         open_->line);
    open_.reset();
  }

  /// Null, or why a record that should have been timed is not usable.
  const char* read_record(std::string_view record, Dialect dialect) {
    const Stamp stamp = take_preamble(record);
    std::string rewritten;
    switch (dialect) {
      case Dialect::OpenVino: {
        const auto node = parse_openvino_node(record);
        if (node) events_.add_node(*node);
        return node ? nullptr : "the OpenVINO record is cut short or has no time";
      }
      case Dialect::Graph: record = rewritten = "graph," + std::string(record); break;
      case Dialect::ZenExecute: record = rewritten = zendnn_as_onednn("exec,", record); break;
      case Dialect::ZenCreate: record = rewritten = zendnn_as_onednn("create:", record); break;
      default: break;
    }
    ++records_;
    if (record.starts_with("info,cpu,isa:")) {
      close_isa();
      open_isa_ = record;
      return nullptr;
    }
    if (constexpr std::string_view kCompile = "graph,compile:"; record.starts_with(kCompile)) {
      const size_t comma = std::min(record.find(',', kCompile.size()), record.size() - 1);
      const auto compilation = parse_graph_execution(record.substr(comma + 1));
      if (compilation)
        events_.add_compilation(
            *compilation,
            record.substr(0, comma).ends_with("_hit") ? CacheState::Hit : CacheState::Miss, stamp);
      return compilation ? nullptr : "the graph record is cut short or has no time";
    }
    if (constexpr std::string_view kGraph = "graph,exec,"; record.starts_with(kGraph)) {
      const auto execution = parse_graph_execution(record.substr(kGraph.size()));
      if (execution) events_.add_graph_execution(*execution, stamp);
      return execution ? nullptr : "the graph record is cut short or has no time";
    }
    const auto outcome = parser_.parse(record, dialect == Dialect::Mkldnn);
    if (outcome.timed) events_.add(*outcome.timed, stamp);
    return outcome.problem;
  }

  void skip(const char* problem, uint64_t line) {
    if (problem != nullptr && skipped_++ == 0)
      first_skip_ = fmt::format("line {}: {}", line, problem);
  }

  [[noreturn]] void fail_without_records() const {
    std::string why =
        "it is not an opscope trace, a oneDNN verbose log or a profiler's table or JSON that "
        "opscope knows (run the program under `opscope record`, or with ONEDNN_VERBOSE=2)";
    if (skipped_ > 0) {
      why =
          fmt::format("{} skipped, the first at {}", counted(skipped_, "bad record"), first_skip_);
    } else if (records_ > 0) {
      const std::string seen = parser_.uncounted_summary();
      why = "the log has no timed exec or create line" + (seen.empty() ? "" : ", only " + seen);
    } else if (!input_->damage().empty()) {
      why = "its " + input_->damage();
    } else if (line_.number == 0) {
      why = "it is empty";
    }
    throw Error("{}: no usable record: {}", input_->name(), why);
  }

  void finish() {
    events_.finish();
    if (trace_.events.size() == 0) fail_without_records();
    auto& warnings = trace_.warnings;
    if (!input_->damage().empty()) {
      warnings.push_back(fmt::format("the {}; read up to line {}", input_->damage(), line_.number));
    }
    if (skipped_ > 0) {
      warnings.push_back(
          fmt::format("skipped {}; the first at {}", counted(skipped_, "bad record"), first_skip_));
    }
    if (doubtful_ > 0) {
      warnings.push_back(
          fmt::format("{} with no line break after the time, which may be cut short; "
                      "the first at line {}",
                      counted(doubtful_, "record"), first_doubtful_line_));
    }
    trace_.has_compute = trace_.has_reorders = trace_.has(EventKind::Execution);
    if (!trace_.has_compute && !trace_.has(EventKind::Op))
      warnings.emplace_back("there are no exec lines, so all times are those of creations");
    parser_.finish();
    for (std::string& warning : warnings) warning = fmt::format("{}: {}", input_->name(), warning);
    trace_.has_creations = trace_.has(EventKind::Creation);
    trace_.finish();
  }

  Input* input_;
  Trace trace_;
  VerboseRecordParser parser_{trace_, VerboseRecordParser::Ukernels::AreEvents};
  LogEvents events_{trace_, input_->name()};
  Line line_;
  std::optional<OpenRecord> open_;
  WidestLine widest_;
  size_t terminal_width_ = 0;
  uint64_t records_ = 0, skipped_ = 0, doubtful_ = 0, first_doubtful_line_ = 0;
  std::string first_skip_, open_isa_;
};

}  // namespace

bool has_verbose_records(std::string_view text) {
  constexpr std::string_view kMark = "_verbose,";
  for (size_t at = text.find(kMark); at != std::string_view::npos; at = text.find(kMark, at + 1)) {
    constexpr size_t kLongestPreamble = 80;
    std::string_view start = text.substr(at, kLongestPreamble);
    start = start.substr(0, start.find('\n'));
    if (contains(start, ",exec,") || contains(start, ",create") || contains(start, ",compile:"))
      return true;
  }
  return false;
}

Trace read_verbose_log(Input& input) { return LogReader(input).read(); }

const Importer kVerboseLog = EventFormat{
    [](Input& input) { return has_verbose_records(input.peek(kUsualHead)); }, read_verbose_log};

}  // namespace opscope
