#include "traces/importers/verbose_log.hpp"

#include <algorithm>
#include <bit>

#include "traces/importers/importers.hpp"
#include "traces/importers/lines.hpp"
#include "traces/importers/verbose_record.hpp"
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

struct Stamp {
  enum class Quality { Absent, Rounded, Exact } quality = Quality::Absent;
  int64_t ns = 0;
};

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

/// ZenDNN ends a record with ",ms", and from 5.0 adds a field after the engine.
std::string zendnn_as_onednn(std::string_view operation, std::string_view body) {
  auto fields = split(body.substr(0, body.rfind(",ms")), ',');
  std::erase_if(fields, [](std::string_view field) { return field.starts_with("plugin_op"); });
  return std::string(operation) + join({fields.begin(), fields.end()}, ",");
}

class LogReader {
 public:
  explicit LogReader(Input& input) : input_(&input) {
    trace_.add_thread({trace_.add_process({std::nullopt, input.name()}), std::nullopt});
    trace_.facts.source.set("verbose log");
  }

  Trace read() {
    LineReader lines(*input_);
    while (lines.next(line_)) {
      if (!read_known_line()) read_line();
    }
    finish();
    return std::move(trace_);
  }

 private:
  bool read_known_line() {
    const auto [start, marker] = find_marker(line_.text);
    if (marker == nullptr) return !contains(line_.text, "\x1b[");
    if (marker->dialect > Dialect::Mkldnn || !line_.terminated) return false;
    std::string_view record = line_.text.substr(start + marker->text.size());
    const Stamp stamp = take_preamble(record);
    VerboseRecordParser::Timed timed;
    if (!parser_.parse_known(record, timed)) return false;
    add(timed, stamp);
    return true;
  }

  /// Processes that share a file can glue several records into one line.
  void read_line() {
    const std::string plain = without_colours(line_.text);
    std::string_view rest = plain;
    for (MarkerPosition at = find_marker(rest); at.marker != nullptr;) {
      rest.remove_prefix(at.start + at.marker->text.size());
      const MarkerPosition next = find_marker(rest);
      const std::string_view record = rest.substr(0, std::min(next.start, rest.find('\r')));
      const bool ends_input = !line_.terminated && record.size() == rest.size();
      const uint32_t events_before = trace_.events.size();
      if (ends_input && !input_->damage().empty()) {
        skip("the record is cut short");
      } else {
        read_record(record, at.marker->dialect);
      }
      // With no line break after it, the time itself may have been cut.
      if ((ends_input || record.size() == next.start) && trace_.events.size() > events_before &&
          doubtful_++ == 0) {
        first_doubtful_line_ = line_.number;
      }
      at = next;
    }
  }

  void read_record(std::string_view record, Dialect dialect) {
    const Stamp stamp = take_preamble(record);
    std::string rewritten;
    switch (dialect) {
      case Dialect::OpenVino: return read_openvino_node(record);
      case Dialect::Graph: record = rewritten = "graph," + std::string(record); break;
      case Dialect::ZenExecute: record = rewritten = zendnn_as_onednn("exec,", record); break;
      case Dialect::ZenCreate: record = rewritten = zendnn_as_onednn("create:", record); break;
      default: break;
    }
    ++records_;
    const auto outcome = parser_.parse(record, dialect == Dialect::Mkldnn);
    if (outcome.timed) add(*outcome.timed, stamp);
    if (outcome.problem != nullptr) skip(outcome.problem);
  }

  /// "exec,cpu,name:type:algorithm,impl,ports,post_ops:'',0.5ms": an op around the records before.
  void read_openvino_node(std::string_view record) {
    std::string_view time = trim(record.substr(record.rfind(',') + 1));
    if (time.ends_with("ms")) time.remove_suffix(2);
    const auto duration_ms = parse_verbose_time(time);
    const auto fields = split(record, ',');
    if (fields.size() < 6 || fields[0] != "exec" || !duration_ms) {
      return skip("the OpenVINO record is cut short or has no time");
    }
    // The node's name may hold commas and colons; its type and algorithm do not.
    std::string node(fields[2]);
    for (size_t i = 3; std::ranges::count(node, ':') < 2 && i + 3 < fields.size(); ++i) {
      node += "," + std::string(fields[i]);
    }
    node.resize(std::min(node.rfind(':'), node.size()));
    const size_t colon = node.rfind(':');
    Event op{.kind = EventKind::Op, .start_ns = order_ns_, .duration_ms = *duration_ms};
    op.subject = trace_.intern_label({node.substr(colon + 1), node.substr(0, colon)});
    // Earlier records that do not fit in the node's time belong to loading the model.
    const Events& events = trace_.events;
    double inside_ms = 0;
    for (uint32_t i = events.size(); i > 0 && is_primitive(events.kind[i - 1]); --i) {
      inside_ms += events.duration_ms[i - 1];
      if (inside_ms > *duration_ms) break;
      op.start_ns = events.start_ns[i - 1];
    }
    drop_clock();
    order_ns_ = std::max(order_ns_, op.start_ns + to_ns(op.duration_ms)) + 1;
    trace_.events.push_back(op);
  }

  void add(const VerboseRecordParser::Timed& timed, const Stamp& stamp) {
    Events& events = trace_.events;
    if (stamp.quality == Stamp::Quality::Absent ||
        (stamp.quality == Stamp::Quality::Rounded && events.size() == 0)) {
      drop_clock();
    }
    stamped_ += stamp.quality == Stamp::Quality::Exact ? 1 : 0;
    int64_t start_ns = order_ns_;
    if (!trace_.has_clock) {
      order_ns_ = advanced(order_ns_, timed.duration_ms);
    } else {
      start_ns =
          stamp.quality == Stamp::Quality::Exact ? stamp.ns : events.end_ns(events.size() - 1);
    }
    events.push_back(
        {timed.kind, timed.cache, timed.descriptor, 0, 0, start_ns, timed.duration_ms});
  }

  static int64_t advanced(int64_t ns, double ms) {
    return std::min(ns + to_ns(ms), int64_t{1} << 62U);
  }

  /// One record without a stamp leaves only the order to go by.
  void drop_clock() {
    if (!std::exchange(trace_.has_clock, false)) return;
    for (uint32_t i = 0; i < trace_.events.size(); ++i) {
      trace_.events.start_ns[i] = order_ns_;
      order_ns_ = advanced(order_ns_, trace_.events.duration_ms[i]);
    }
  }

  void skip(const char* problem) {
    if (skipped_++ == 0) first_skip_ = fmt::format("line {}: {}", line_.number, problem);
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
    if (stamped_ > 0 && !trace_.has_clock) {
      warnings.emplace_back("only some records have timestamps, so wall times are unknown");
    }
    trace_.has_compute = trace_.has_reorders =
        trace_.has(EventKind::Execution) || !trace_.has(EventKind::Creation);
    if (!trace_.has_compute)
      warnings.emplace_back("there are no exec lines, so all times are those of creations");
    parser_.finish();
    for (std::string& warning : warnings) warning = fmt::format("{}: {}", input_->name(), warning);
    trace_.has_creations = trace_.has(EventKind::Creation);
    trace_.finish();
  }

  Input* input_;
  Trace trace_;
  VerboseRecordParser parser_{trace_};
  Line line_;
  int64_t order_ns_ = 0;
  uint64_t records_ = 0, stamped_ = 0, skipped_ = 0, doubtful_ = 0, first_doubtful_line_ = 0;
  std::string first_skip_;
};

}  // namespace

bool has_verbose_records(std::string_view text) {
  return contains(text, "_verbose,") && (contains(text, ",exec,") || contains(text, ",create"));
}

Trace read_verbose_log(Input& input) { return LogReader(input).read(); }

const Importer kVerboseLog = EventFormat{
    [](Input& input) { return has_verbose_records(input.peek(kUsualHead)); }, read_verbose_log};

}  // namespace opscope
