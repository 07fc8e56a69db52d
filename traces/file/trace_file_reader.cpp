#include <zstd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "traces/file/activity_reader.hpp"
#include "traces/file/trace_file.hpp"
#include "traces/file/trace_file_layout.hpp"
#include "traces/support/error.hpp"
#include "traces/support/memory.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

using trace_file::Damage;
using trace_file::Fields;
using trace_file::kLatestNs;
using trace_file::Section;

/// The header's count is only a hint, so it cannot make the reader claim more than this.
constexpr uint64_t kMostReservedEvents = 1U << 25U;

constexpr size_t kCheckedEvery = 1U << 20U;
constexpr double kGrowth = 16;

uint32_t u32_at(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  for (size_t i = 4; i-- > 0;) value = value << 8U | static_cast<unsigned char>(bytes[offset + i]);
  return value;
}

class TraceFileReader {
 public:
  explicit TraceFileReader(Input& input) : input_(&input) {}

  Trace read() {
    read_header();
    try {
      while (!ended_) read_block();
    } catch (const Damage& damage) {
      const std::string what =
          fmt::format("{}: the trace {} at byte {}", input_->name(), damage.what(), offset_);
      if (!expected_events_) throw Error("{}, before anything usable", what);
      trace_.warnings.push_back(fmt::format("{}; read {} of {}", what, trace_.events.size(),
                                            counted(*expected_events_, "event")));
      if (!trace_.facts.cut && trace_.events.size() < *expected_events_)
        trace_.facts.cut.set("the file lacks its last events");
    }
    if (ended_ && expected_events_ && *expected_events_ != trace_.events.size()) {
      trace_.warnings.push_back(
          fmt::format("{}: the trace is damaged (a block is missing or repeated), so its totals "
                      "are wrong; read "
                      "{} of {}",
                      input_->name(), trace_.events.size(), counted(*expected_events_, "event")));
    }
    if (ended_ && !input_->peek(1).empty()) {
      trace_.warnings.push_back(fmt::format("{}: ignored what follows the trace's end at byte {}",
                                            input_->name(), offset_));
    }
    return std::move(trace_);
  }

 private:
  bool fill(std::string& bytes, size_t size) {
    bytes.resize(size);
    return input_->read(bytes.data(), size) == size;
  }

  void read_header() {
    if (!fill(stored_, trace_file::kHeaderBytes)) {
      throw Error("{}: the trace is cut short inside its header", input_->name());
    }
    const uint32_t version = u32_at(stored_, trace_file::kMagic.size());
    if (version == 0) throw Error("{}: the trace's header is damaged", input_->name());
    if (version > kTraceFormatVersion) {
      throw Error(
          "{}: the trace has format version {}, and this opscope reads up to version {}; "
          "a newer opscope wrote it, so upgrade",
          input_->name(), version, kTraceFormatVersion);
    }
    offset_ = trace_file::kHeaderBytes;
  }

  void read_block() {
    if (!fill(stored_, trace_file::kBlockHeaderBytes)) throw Damage("is cut short");
    const size_t stored_size = u32_at(stored_, 0);
    const size_t raw_size = u32_at(stored_, 4);
    const uint32_t checksum = u32_at(stored_, 8);
    if (std::max(stored_size, raw_size) > trace_file::kLargestBlock) {
      throw Damage("is damaged (a block is too large)");
    }
    if (!fill(stored_, stored_size)) throw Damage("is cut short");
    if (trace_file::checksum(stored_) != checksum) throw Damage("is damaged (wrong checksum)");
    // A section of a few bytes can define something many times its size.
    unchecked_bytes_ += raw_size;
    if (unchecked_bytes_ > kCheckedEvery)
      require_memory(kGrowth * static_cast<double>(std::exchange(unchecked_bytes_, 0)),
                     "more of " + input_->name());
    raw_.resize(raw_size + 1);
    ZSTD_inBuffer input{stored_.data(), stored_.size(), 0};
    ZSTD_outBuffer output{raw_.data(), raw_.size(), 0};
    if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &output, &input)) != 0 ||
        output.pos != raw_size || input.pos != stored_size) {
      throw Damage("is damaged (a block does not decompress)");
    }
    for (Fields block({raw_.data(), raw_size}); block.left() > 0;) {
      const uint64_t type = block.below(UINT8_MAX);
      read_section(static_cast<Section>(type), Fields(block.text()));
    }
    offset_ += trace_file::kBlockHeaderBytes + stored_size;
  }

  /// Unknown sections, and fields after the known ones, are later additions that we can do without.
  void read_section(Section type, Fields fields) {
    switch (type) {
      case Section::Run: return read_run(fields);
      case Section::Environment: return read_fact(fields);
      case Section::Note: {
        Fact<>& note = trace_.facts.notes[std::string(fields.text())];
        return note.set(fields.text());
      }
      case Section::Warning: trace_.warnings.emplace_back(fields.text()); return;
      case Section::Process: return read_process(fields);
      case Section::Sample: return read_sample(fields);
      case Section::Thread:
        trace_.add_thread(
            {static_cast<uint32_t>(fields.below(trace_.processes.size())), fields.optional_id()});
        return;
      case Section::Descriptor: return read_descriptor(fields);
      case Section::Label: return read_label(fields);
      case Section::BufferSet: return read_buffer_set(fields);
      case Section::Events: return read_events(fields);
      case Section::Ukernels: trace_.ukernels = {fields.count(), to_ms(fields.count())}; return;
      case Section::Untimed: trace_.untimed = {fields.count(), fields.count()}; return;
      case Section::End: ended_ = true; return;
      default: return read_activity(type, fields, trace_);
    }
  }

  void read_run(Fields& fields) {
    fields.text();
    const uint64_t flags = fields.number();
    trace_.has_clock = (flags & trace_file::kHasClock) != 0;
    trace_.has_creations = (flags & trace_file::kHasCreations) != 0;
    trace_.has_compute = (flags & trace_file::kLacksExecutions) == 0;
    trace_.has_reorders = trace_.has_compute || (flags & trace_file::kHasReordersAlone) != 0;
    expected_events_ = fields.below(kNone);
    trace_.events.reserve(std::min(*expected_events_, kMostReservedEvents));
  }

  /// Earlier releases kept notes here too, and they come out as notes unless they took a fact's
  /// key.
  void read_fact(Fields& fields) {
    const std::string_view key = fields.text();
    const std::string_view text = fields.text();
    if (!key.starts_with(trace_file::kVariablePrefix)) return trace_.facts.add(key, text);
    trace_.facts.variables[std::string(key.substr(trace_file::kVariablePrefix.size()))].set(text);
  }

  void read_process(Fields& fields) {
    Process process{fields.optional_id(), std::string(fields.text())};
    if (fields.left() > 0) process.rank = fields.optional_id(), process.host = fields.text();
    trace_.add_process(process);
  }

  void read_sample(Fields& fields) {
    const auto next = [&] { return fields.signed_number(); };
    trace_.samples.push_back({static_cast<uint32_t>(fields.below(trace_.processes.size())), next(),
                              next(), next(), next(), next(), next()});
  }

  void read_descriptor(Fields& fields) {
    const size_t next = trace_.descriptors.size();
    if (trace_.intern_descriptor(fields.text()) != next) {
      throw Damage("is damaged (a descriptor is defined twice)");
    }
    for (uint64_t count = fields.number(); count > 0; --count) {
      trace_.descriptors.back().refusals.push_back(
          {std::string(fields.text()), std::string(fields.text())});
    }
  }

  void read_label(Fields& fields) {
    const size_t next = trace_.labels.size();
    Label label{std::string(fields.text()), std::string(fields.text()), fields.number() != 0};
    if (fields.left() > 0) {  // from version 2
      label.source = fields.text();
      label.inputs.result = fields.dims();
      for (uint64_t count = fields.number(); count > 0; --count) {
        label.inputs.tensors.push_back(
            {static_cast<DataType>(fields.below(static_cast<size_t>(DataType::Float4) + 1)),
             fields.number() != 0, fields.dims(), fields.dims()});
      }
    }
    if (fields.left() > 0) label.framework = framework_numbered(fields.number());
    if (trace_.intern_label(label) != next) throw Damage("is damaged (a label is defined twice)");
  }

  void read_buffer_set(Fields& fields) {
    BufferSet buffers;
    for (uint64_t count = fields.number(); count > 0; --count) {
      buffers.push_back({static_cast<uint16_t>(fields.below(UINT16_MAX + 1)), fields.number()});
    }
    trace_.buffer_sets.push_back(std::move(buffers));
  }

  /// The columns grow together only if all are sound.
  void read_events(Fields& fields) {
    constexpr size_t kColumns = 7;
    const size_t count = fields.below(fields.left() / kColumns + 1);
    const auto read = [&]<typename Value>(std::vector<Value>& column, auto next) {
      column.resize(count);
      Fields own = fields;  // in registers
      for (size_t i = 0; i < count; ++i) column[i] = static_cast<Value>(next(own, i));
      fields = own;
    };
    const auto read_small = [&]<typename Value>(std::vector<Value>& column, uint64_t limit) {
      const auto numbers = fields.small_numbers(count, limit);
      column.resize(count);
      if (numbers)
        std::ranges::transform(*numbers, column.begin(),
                               [](uint8_t number) { return static_cast<Value>(number); });
      return numbers.has_value();
    };
    const auto read_below = [&](auto& column, uint64_t limit) {
      if (!read_small(column, limit))
        read(column, [limit](Fields& from, size_t) { return from.below(limit); });
    };
    read_below(batch_.kind, static_cast<size_t>(EventKind::Call) + 1);
    read_below(batch_.cache, static_cast<size_t>(CacheState::PersistentHit) + 1);
    read(batch_.subject, [&, limits = std::array{trace_.labels.size(), trace_.descriptors.size()}](
                             Fields& from, size_t i) {
      return from.below(limits[is_primitive(batch_.kind[i]) ? 1 : 0]);
    });
    read_below(batch_.thread, trace_.threads.size());
    read_below(batch_.buffers, trace_.buffer_sets.size());
    read(batch_.start_ns,
         [&](Fields& from, size_t) { return start_ns_ += from.below(kLatestNs - start_ns_); });
    read(batch_.duration_ms,
         [](Fields& from, size_t) { return to_ms(static_cast<int64_t>(from.below(kLatestNs))); });
    batch_.usage.clear();
    while (fields.left() > 0) {
      const uint64_t event = fields.below(count);
      batch_.usage.resize(count);
      batch_.usage[event] = trace_.intern_usage({fields.signed_number(), fields.signed_number()});
    }
    trace_.events.append(batch_);
  }

  Input* input_;
  Trace trace_;
  std::string stored_, raw_;
  Events batch_;
  size_t offset_ = 0, unchecked_bytes_ = 0;
  uint64_t start_ns_ = 0;
  std::optional<uint64_t> expected_events_;
  bool ended_ = false;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

bool is_trace_file(Input& input) {
  const std::string_view head = input.peek(trace_file::kMagic.size());
  return !head.empty() && trace_file::kMagic.starts_with(head);
}

Trace read_trace_file(Input& input) { return TraceFileReader(input).read(); }

}  // namespace opscope
