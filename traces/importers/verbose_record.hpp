#pragma once

// The grammar of oneDNN's verbose records, shared by the log reader and the recorder's spool.

#include <array>
#include <deque>
#include <unordered_map>

#include "traces/model/trace.hpp"

namespace opscope {

/// Turns records into descriptors and times, and files what is not an event in the trace.
class VerboseRecordParser {
 public:
  struct Timed {
    EventKind kind = EventKind::Execution;
    CacheState cache = CacheState::Unknown;
    uint32_t descriptor = 0;
    double duration_ms = 0;
  };
  struct Outcome {
    std::optional<Timed> timed;
    /// Set for a record that should have been timed and is not usable.
    const char* problem = nullptr;
  };

  /// A recording has one for each tile, and keeps only their sum.
  enum class Ukernels : uint8_t { AreSummed, AreEvents };

  explicit VerboseRecordParser(Trace& trace, Ukernels ukernels = Ukernels::AreSummed)
      : trace_(&trace), times_ukernels_(ukernels == Ukernels::AreEvents) {}

  /// The fast path, which allocates nothing: a record that differs from an earlier one only in its
  /// time. `record` is what follows the marker, the version and the timestamp.
  bool parse_known(std::string_view record, Timed& timed);
  /// Any record. The marker "mkldnn_verbose" implies fewer fields.
  Outcome parse(std::string_view record, bool mkldnn_marker);

  /// The descriptor of a creation that left no line; `fields` go from the engine to the shape.
  std::optional<uint32_t> parse_creation(std::string_view fields);

  /// Refusals belong to the next creation on the same thread.
  void start_thread() { pending_refusals_.clear(); }
  /// Adds warnings about records that hold time but are not counted.
  void finish();
  /// What was seen apart from events, for the message about a log that has none.
  std::string uncounted_summary() const;

 private:
  struct Known {
    std::string prefix;  ///< everything before the time, with its comma
    Timed timed;
    /// Logs repeat themselves, so what came next the last two times saves hashing the line.
    std::array<Known*, 2> successors{};
  };
  struct PendingRefusal {
    std::string area, propagation, shape;
    Refusal refusal;
  };
  struct Tally {
    uint64_t count = 0;
    double total_ms = 0;
  };

  Outcome parse_timed(std::string_view record, std::string_view body, Timed timed, bool mkldnn);
  void parse_info(std::string_view info);
  void parse_dispatch(std::string_view body);
  void attach_refusals(uint32_t descriptor_id);

  Trace* trace_;
  bool times_ukernels_;
  std::deque<Known> known_;
  std::unordered_map<std::string_view, Known*> known_by_prefix_;
  Known* previous_ = nullptr;
  std::deque<PendingRefusal> pending_refusals_;
  Tally partitions_, ukernels_, errors_;
  std::string first_error_;
  uint64_t headers_ = 0;
  bool filtered_ = false, has_exec_lines_ = false, has_gemm_lines_ = false;
  std::string creation_;
};

/// Reads a record's last field, in ms: "0.25", "1e-05", or "0,25" under some locales.
std::optional<double> parse_verbose_time(std::string_view text);

}  // namespace opscope
