#include "traces/importers/spool.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>

#include "traces/file/spool_layout.hpp"
#include "traces/frameworks/compiled_code.hpp"
#include "traces/frameworks/recorded_frameworks.hpp"
#include "traces/importers/capture_notes.hpp"
#include "traces/importers/spool_activity.hpp"
#include "traces/importers/spool_chunks.hpp"
#include "traces/importers/spool_labels.hpp"
#include "traces/importers/spool_nodes.hpp"
#include "traces/importers/spool_records.hpp"
#include "traces/importers/spool_samples.hpp"
#include "traces/importers/verbose_record.hpp"
#include "traces/support/error.hpp"
#include "traces/support/quantities.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

namespace fs = std::filesystem;
using namespace spool;

constexpr uint64_t kMostNodesPerModule = 1U << 16U;
constexpr std::string_view kUnknownPrimitive = "cpu,unknown,unknown,undef,,,,";

struct Image {
  uint32_t process = 0;
  uint64_t parent = 0;
  int64_t forked_ns = 0;
  std::map<int32_t, uint32_t> threads;
  /// Per handle, when it was created as what. The allocator reuses handles.
  std::unordered_map<uint64_t, std::vector<std::pair<int64_t, uint32_t>>> creations;
  /// Per thread and autograd node, the label of the innermost module that made it.
  std::map<uint32_t, std::unordered_map<uint32_t, uint32_t>> node_modules;
};

class SpoolReader {
 public:
  SpoolReader(const fs::path& folder, std::optional<int64_t> until_ns, int64_t from_ns)
      : folder_(folder),
        until_ns_(until_ns),
        from_ns_(from_ns),
        files_(files_in(folder, ".spool")) {}

  Trace read() {
    trace_.ukernels.emplace();
    // Texts and creations may come from any thread or ancestor, so each needs a pass of its own.
    for_each_record({RecordType::Text, RecordType::Note},
                    [&](std::string_view bytes) { read_names(bytes); });
    for_each_record({RecordType::Note, RecordType::Line, RecordType::Creation, RecordType::Span,
                     RecordType::Ukernels, RecordType::Clock, RecordType::CallCounts},
                    [&](std::string_view bytes) { read_described(bytes); });
    for (auto& [id, image] : images_) {
      for (auto& [handle, history] : image.creations) std::ranges::sort(history);
    }
    for_each_record({RecordType::Execution},
                    [&](std::string_view bytes) { read_execution(bytes); });
    read_other_files();
    finish();
    return std::move(trace_);
  }

 private:
  void for_each_record(std::initializer_list<RecordType> types,
                       const std::function<void(std::string_view)>& visit) {
    for_each_chunk(files_, kMagic, [&](const ChunkHeader& header, std::string_view rest) {
      enter_chunk(header);
      for (std::string_view bytes; !(bytes = take_record(rest)).empty();) {
        const RecordType type = as<RecordHeader>(bytes).type;
        if (type == RecordType::Thread)
          enter_thread(static_cast<int32_t>(as<ThreadRecord>(bytes).tid));
        if (std::ranges::find(types, type) != types.end() && !is_too_late(bytes)) visit(bytes);
        follow_details(type, bytes);
      }
    });
  }

  /// A record that was written between two passes may need what the earlier pass did not see.
  bool is_too_late(std::string_view bytes) const {
    if (!until_ns_) return false;
    const auto late = [&](int64_t end_ns, uint64_t text) {
      return end_ns > *until_ns_ || !texts_.contains(text);
    };
    switch (as<RecordHeader>(bytes).type) {
      case RecordType::Execution: return as<ExecutionRecord>(bytes).end_ns > *until_ns_;
      case RecordType::Span: return as<SpanRecord>(bytes).end_ns > *until_ns_;
      case RecordType::Line: return late(as<LineRecord>(bytes).end_ns, as<LineRecord>(bytes).text);
      case RecordType::Creation:
        return late(as<CreationRecord>(bytes).end_ns, as<CreationRecord>(bytes).description);
      case RecordType::Note: {
        const auto note = as<NoteRecord>(bytes);
        return note.value != 0 && !(texts_.contains(note.key) && texts_.contains(note.value));
      }
      default: return false;
    }
  }

  void read_other_files() {
    // An image's id is the time of its start.
    ProcessesByStart processes;
    RecordedImages recorded;
    for (const auto& [id, image] : images_) {
      processes[*trace_.processes[image.process].pid][static_cast<int64_t>(id)] = image.process;
      recorded[id] = {image.process, image.threads};
    }
    add_activity(trace_, folder_, recorded, from_ns_, until_ns_.value_or(INT64_MAX));
    add_samples(trace_, files_in(folder_, kSamplesExtension), processes, from_ns_,
                until_ns_.value_or(INT64_MAX));
    if (add_profiled_nodes(trace_, folder_, processes, from_ns_, until_ns_.value_or(INT64_MAX)))
      trace_.facts.peak_includes_profiler.set("yes");
  }

  /// Details hold for their thread's next event, which may lie in a later chunk.
  void follow_details(RecordType type, std::string_view bytes) {
    if (type == RecordType::Details) {
      details_[thread_] = as<DetailsRecord>(bytes);
    } else if (type != RecordType::Text && type != RecordType::Note) {
      details_[thread_] = {};
    }
  }

  void add_event(const Event& event) {
    if (event.start_ns >= from_ns_) trace_.events.push_back(event);
  }

  uint32_t usage() {
    const DetailsRecord& details = details_[thread_];
    return details.page_faults < 0
               ? 0
               : trace_.intern_usage({details.page_faults, details.allocated_bytes});
  }

  void enter_chunk(const ChunkHeader& header) {
    const auto [image, new_image] = images_.try_emplace(header.image);
    image_ = &image->second;
    if (new_image) {
      image_->process = trace_.add_process({header.pid, std::string(until_nul(header.name))});
      image_->parent = header.parent_image < header.image ? header.parent_image : 0;
      image_->forked_ns = header.forked_ns;
    }
    enter_thread(header.tid);
  }

  void enter_thread(int32_t tid) {
    const auto [thread, new_thread] = image_->threads.try_emplace(tid);
    if (new_thread) thread->second = trace_.add_thread({image_->process, tid});
    if (thread->second != thread_) parser_.start_thread();
    thread_ = thread->second;
    details_.resize(trace_.threads.size());
  }

  const std::string& text(uint64_t id) { return texts_[id]; }

  void read_names(std::string_view bytes) {
    if (as<RecordHeader>(bytes).type == RecordType::Text) return read_text(bytes, texts_);
    const auto note = as<NoteRecord>(bytes);
    if (NoteKind{note.header.detail} == NoteKind::GraphOwner)
      models_.add_graph(note.key, note.value);
  }

  void read_described(std::string_view bytes) {
    switch (as<RecordHeader>(bytes).type) {
      case RecordType::Note: return read_note(as<NoteRecord>(bytes));
      case RecordType::Line: return read_line(bytes);
      case RecordType::Creation: return read_creation(as<CreationRecord>(bytes));
      case RecordType::Ukernels: {
        const auto sums = as<UkernelsRecord>(bytes);
        trace_.ukernels->calls += sums.calls;
        trace_.ukernels->total_ms += to_ms(sums.total_ns);
        return;
      }
      case RecordType::Clock:
      case RecordType::CallCounts: return add_counts(trace_.activity, thread_, bytes, from_ns_);
      default: return read_span(as<SpanRecord>(bytes));
    }
  }

  void read_note(const NoteRecord& record) {
    const std::string& value = text(record.value);
    switch (static_cast<NoteKind>(record.header.detail)) {
      case NoteKind::Fact: return trace_.facts.add(text(record.key), value);
      case NoteKind::UserNote: trace_.facts.notes[text(record.key)].add(value); return;
      case NoteKind::Variable: trace_.facts.variables[text(record.key)].add(value); return;
      case NoteKind::Warning: return warn_once(value);
      case NoteKind::Method: return read_method(static_cast<CaptureMethod>(record.key));
      case NoteKind::Shortfall: shortfall_ = static_cast<Shortfall>(record.key); return;
      case NoteKind::GraphOwner: return;
    }
  }

  void warn_once(std::string_view warning) {
    if (std::ranges::find(trace_.warnings, warning) == trace_.warnings.end())
      trace_.warnings.emplace_back(warning);
  }

  void read_method(CaptureMethod method) {
    trace_.facts.capture.add(method_name(method));
    if (const std::string_view reason = reason_for_log(method); !reason.empty()) {
      trace_.facts.capture_reason.add(reason);
      counts_all_ukernels_ = false;
    }
  }

  void read_creation(const CreationRecord& record) {
    constexpr std::array kStates{CacheState::Miss, CacheState::Hit, CacheState::KernelHit,
                                 CacheState::PersistentHit, CacheState::NestedHit};
    const auto descriptor = parser_.parse_creation(text(record.description));
    if (!descriptor) {
      if (bad_lines_++ == 0) first_bad_line_ = shortened(text(record.description), 200);
      return;
    }
    image_->creations[record.primitive].emplace_back(record.end_ns, *descriptor);
    const uint8_t verdict = record.header.detail;
    if (CacheVerdict{verdict} == CacheVerdict::DefinitionOnly) return;
    add_event({EventKind::Creation,
               verdict < kStates.size() ? kStates[verdict] : CacheState::Unknown, *descriptor,
               thread_, 0, record.start_ns, to_ms(record.end_ns - record.start_ns), usage()});
  }

  void read_line(std::string_view bytes) {
    const auto record = as<LineRecord>(bytes);
    line_ = text(record.text);
    line_ += until_nul(record.tail);
    VerboseRecordParser::Timed timed;
    if (!parser_.parse_known(line_, timed)) {
      const auto outcome = parser_.parse(line_, (record.header.detail & kMkldnnMarker) != 0);
      if (outcome.problem != nullptr && bad_lines_++ == 0) first_bad_line_ = shortened(line_, 200);
      if (!outcome.timed) return;
      timed = *outcome.timed;
    }
    if (timed.kind == EventKind::Creation && record.primitive != 0) {
      auto& history = image_->creations[record.primitive];
      history.emplace_back(record.end_ns, timed.descriptor);
    }
    if ((record.header.detail & kDefinitionOnly) != 0) return;
    // oneDNN rounds to microseconds, which must not push the start out of the enclosing op.
    const int64_t start_ns = std::max(record.earliest_ns, record.end_ns - to_ns(timed.duration_ms));
    add_event({timed.kind, timed.cache, timed.descriptor, thread_,
               buffers(trailer<LineRecord>(bytes)), start_ns, to_ms(to_ns(timed.duration_ms)),
               usage()});
  }

  void read_execution(std::string_view bytes) {
    const auto record = as<ExecutionRecord>(bytes);
    if (record.start_ns < from_ns_) return;
    const uint32_t descriptor = record.header.detail == kDescribed
                                    ? described(record.primitive)
                                    : descriptor_of(record.primitive, record.start_ns);
    if (record.header.detail == kOnlySubmitted) {
      ++trace_.untimed.calls;
      trace_.untimed.reorder_calls += trace_.descriptors[descriptor].is_reorder ? 1 : 0;
      return;
    }
    add_event({EventKind::Execution, CacheState::Unknown, descriptor, thread_,
               buffers(trailer<ExecutionRecord>(bytes)), record.start_ns,
               to_ms(record.end_ns - record.start_ns), usage()});
  }

  uint32_t described(uint64_t description) {
    shortfall_.reset();
    const auto descriptor = parser_.parse_creation(text(description));
    undescribed_ += descriptor ? 0 : 1;
    return descriptor ? *descriptor : trace_.intern_descriptor(kUnknownPrimitive);
  }

  uint32_t descriptor_of(uint64_t primitive, int64_t when_ns) {
    for (const Image* image = image_;;) {
      if (const auto found = image->creations.find(primitive); found != image->creations.end()) {
        const auto later = std::ranges::upper_bound(found->second, std::pair(when_ns, kNone));
        if (later != found->second.begin()) return std::prev(later)->second;
      }
      const auto parent = images_.find(image->parent);
      if (image->parent == 0 || parent == images_.end()) break;
      when_ns = image->forked_ns;
      image = &parent->second;
    }
    ++undescribed_;
    return trace_.intern_descriptor(kUnknownPrimitive);
  }

  uint32_t buffers(std::string_view words) {
    buffers_.clear();
    for (; words.size() >= sizeof(uint64_t); words.remove_prefix(sizeof(uint64_t))) {
      const auto word = as<uint64_t>(words);
      buffers_.push_back({static_cast<uint16_t>(word >> kAddressBits),
                          word & ((uint64_t{1} << kAddressBits) - 1)});
    }
    std::ranges::sort(buffers_);
    return trace_.intern_buffers(buffers_);
  }

  void read_span(const SpanRecord& record) {
    const auto kind = static_cast<SpanKind>(record.header.detail);
    uint64_t variant = kind == SpanKind::Op ? record.extra : 0;
    if (kind == SpanKind::Call)
      variant = models_.number(image_->process, record.name, record.extra);
    if (kind == SpanKind::TorchNode && record.extra != 0) {
      if (const auto module = module_of(static_cast<uint32_t>(record.extra - 1)))
        variant = *module + uint64_t{1};
    }
    const Framework framework = framework_numbered(record.header.count);
    const auto [known, added] =
        spans_.try_emplace({kind, framework, record.name, variant, details_[thread_].inputs,
                            details_[thread_].source});
    if (added) known->second = describe_span(kind, framework, text(record.name), variant);
    const auto [event_kind, label] = known->second;
    if (kind == SpanKind::Module) claim_nodes(record.extra, label);
    add_event({event_kind, CacheState::Unknown, label, thread_, 0, record.start_ns,
               to_ms(record.end_ns - record.start_ns), usage()});
  }

  /// Inner modules end first, so the first claim on a node is the innermost.
  void claim_nodes(uint64_t packed_range, uint32_t label) {
    const auto first = static_cast<uint32_t>(packed_range >> 32U);
    const uint32_t count = static_cast<uint32_t>(packed_range) - first;
    if (count > kMostNodesPerModule) return;
    for (uint32_t i = 0; i < count; ++i)
      image_->node_modules[thread_].try_emplace(first + i, label);
  }

  /// Each thread numbers its own nodes. One that runs no module takes the only claim there is.
  std::optional<uint32_t> module_of(uint32_t node) const {
    const bool runs_modules = image_->node_modules.contains(thread_);
    std::optional<uint32_t> label;
    for (const auto& [thread, modules] : image_->node_modules) {
      const auto found = modules.find(node);
      if (found == modules.end() || (runs_modules && thread != thread_)) continue;
      if (label && *label != found->second) return std::nullopt;
      label = found->second;
    }
    return label;
  }

  std::pair<EventKind, uint32_t> describe_span(SpanKind kind, Framework framework,
                                               const std::string& name, uint64_t variant) {
    const bool is_call = kind == SpanKind::Call;
    const std::string layer = variant == 0 || is_call ? ""
                              : kind == SpanKind::Op  ? text(variant)
                                                      : trace_.labels[variant - 1].layer;
    auto [event, label] = label_span(kind, framework, name, layer);
    if (is_call && variant > 1) label.name += fmt::format("#{}", variant);
    label.inputs = parse_inputs(text(details_[thread_].inputs));
    label.source = text(details_[thread_].source);
    label.framework = framework;
    return {event, trace_.intern_label(label)};
  }

  void finish() {
    if (bad_lines_ > 0) {
      trace_.warnings.push_back(fmt::format("skipped {} that oneDNN printed; the first: {}",
                                            counted(bad_lines_, "unreadable line"),
                                            first_bad_line_));
    }
    if (undescribed_ > 0) {
      trace_.warnings.push_back(fmt::format(
          "{} of primitives whose creation oneDNN did not report; they are listed as 'unknown'",
          counted(undescribed_, "execution")));
    }
    if (trace_.untimed.calls > 0) {
      trace_.warnings.push_back(fmt::format(
          "the times of {} are unknown, so only the totals count them: oneDNN handed them to an "
          "asynchronous thread pool, and to wait for it would have changed how the program runs",
          counted(static_cast<uint64_t>(trace_.untimed.calls), "execution")));
    }
    if (shortfall_) warn_once(shortfall_warning(*shortfall_));
    // Sums of times would leave some out.
    if (trace_.untimed.calls > 0 || (shortfall_ && !trace_.has(EventKind::Execution)))
      trace_.has_compute = trace_.has_reorders = false;
    // Their sums have no times, so a part of a recording cannot have its share.
    if (from_ns_ > 0 || (!counts_all_ukernels_ && trace_.ukernels->calls == 0))
      trace_.ukernels.reset();
    parser_.finish();
    trace_.finish();
    rank_frameworks(trace_);
    name_instructions(trace_);
    warn_of_unseen_ops(trace_);
    add_compiled_code(trace_);
  }

  fs::path folder_;
  std::optional<int64_t> until_ns_;
  int64_t from_ns_;
  std::vector<fs::path> files_;
  Trace trace_;
  VerboseRecordParser parser_{trace_};
  Texts texts_;
  ModelNumbers models_;
  std::map<uint64_t, Image> images_;
  std::map<std::tuple<SpanKind, Framework, uint64_t, uint64_t, uint64_t, uint64_t>,
           std::pair<EventKind, uint32_t>>
      spans_;
  Image* image_ = nullptr;
  uint32_t thread_ = kNone;
  std::string line_, first_bad_line_;
  std::vector<DetailsRecord> details_;  ///< by thread
  BufferSet buffers_;
  std::optional<Shortfall> shortfall_;
  bool counts_all_ukernels_ = true;
  uint64_t bad_lines_ = 0, undescribed_ = 0;
};

bool has_control(const fs::path& folder) {
  std::ifstream control(folder / kControlName, std::ios::binary);
  std::string head(sizeof(Control), '\0');
  return control.read(head.data(), std::ssize(head)) && as<Control>(head).magic == kMagic;
}

/// The folder itself, or the one inside it that has the secret name.
std::optional<fs::path> folder_of_records(const fs::path& folder) {
  if (has_control(folder)) return folder;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (has_control(entry.path())) return entry.path();
  }
  return std::nullopt;
}

}  // namespace

bool is_spool(const std::string& folder) { return folder_of_records(folder).has_value(); }

Trace read_spool(const std::string& folder, std::optional<int64_t> until_ns, int64_t from_ns) {
  return SpoolReader(folder_of_records(folder).value_or(folder), until_ns, from_ns).read();
}

}  // namespace opscope
