#include "profiler/capture/recorder.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <new>
#include <utility>

#include "profiler/capture/event_clock.hpp"
#include "profiler/capture/sampling/sampling.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using namespace spool;

std::atomic<bool> process_paused{false}, process_has_called{false};
std::atomic<int64_t> paused_at_ns{0};
pthread_once_t setup_once = PTHREAD_ONCE_INIT;
pthread_key_t cleanup_key;
/// Those of threads that have ended. The next thread goes on in the same chunk, so a server with a
/// thread for each request costs only its events.
std::array<std::atomic<Recorder*>, 256> idle_recorders;

int cpus_at_load = 0;
__attribute__((constructor)) void count_cpus() {
  const ErrnoKeeper errno_keeper;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus_at_load = CPU_COUNT(&allowed);
}

/// A process may fork before it has recorded anything.
__attribute__((constructor)) void follow_forks() { Recorder::set_up_process(); }

bool paused() { return process_paused.load(std::memory_order_relaxed) || window() != Window::Open; }

bool bounds_a_request(SpanKind kind) {
  return kind == SpanKind::Call || kind == SpanKind::RequestPart;
}

template <typename Detail>
RecordHeader header(RecordType type, Detail detail, size_t count = 0) {
  return {0, type, static_cast<uint8_t>(detail), static_cast<uint16_t>(count)};
}

}  // namespace

void Recorder::set_up_process() {
  const ErrnoKeeper errno_keeper;
  if (control() == nullptr) return;
  pthread_once(&setup_once, [] {
    pthread_key_create(&cleanup_key, stop);
    pthread_atfork(SpoolWriter::freeze_definitions, nullptr, restart_after_fork);
  });
}

Recorder* Recorder::start() {
  if (control() == nullptr) return nullptr;
  const ErrnoKeeper errno_keeper;
  set_up_process();
  for (size_t i = 0; current_ == nullptr && i < idle_recorders.size(); ++i) {
    if (idle_recorders[i] != nullptr) current_ = idle_recorders[i].exchange(nullptr);
  }
  if (current_ == nullptr) {
    void* memory =
        mmap(nullptr, sizeof(Recorder), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return nullptr;
    current_ = new (memory) Recorder;
  }
  current_->writer_.change_thread();
  pthread_setspecific(cleanup_key, current_);
  return current_;
}

void Recorder::stop(void* pointer) {
  auto* recorder = static_cast<Recorder*>(pointer);
  current_ = nullptr;
  recorder->depth_ = recorder->too_deep_ = 0;
  for (std::atomic<Recorder*>& slot : idle_recorders) {
    if (Recorder* none = nullptr; slot.compare_exchange_strong(none, recorder)) return;
  }
  recorder->writer_.release_chunk();
  munmap(recorder, sizeof(Recorder));
}

void Recorder::restart_after_fork() {
  SpoolWriter::restart_process();
  for (const std::atomic<Recorder*>& slot : idle_recorders) {
    if (Recorder* idle = slot) idle->writer_.release_chunk();
  }
  if (current_ == nullptr) return;
  current_->writer_.release_chunk();
  // The parent records the spans that were open.
  for (OpenSpan& span : std::span(current_->open_.data(), current_->depth_)) span.recorded = false;
}

bool Recorder::is_paused() { return paused(); }

bool Recorder::has_called_a_model() { return process_has_called; }

void Recorder::set_paused(bool paused) {
  Recorder* recorder = current();
  if (recorder == nullptr || process_paused.exchange(paused) == paused) return;
  if (paused) {
    paused_at_ns = now_ns();
    recorder->note(NoteKind::Fact, "paused", "yes");
    return;
  }
  if (window() != Window::Open) return;
  const int64_t start_ns = std::max(paused_at_ns.load(), recording_options().window_start_ns);
  recorder->writer_.append(
      SpanRecord{header(RecordType::Span, SpanKind::Pause), start_ns, now_ns(), 0, 0});
}

/// A PyTorch range that waits for a future ends on another thread, and so stays open on this one.
/// Such ranges show by piling up under one name.
void Recorder::drop_abandoned_ranges() {
  size_t kept = 0;
  for (size_t i = 0; i < depth_; ++i) {
    const OpenSpan span = open_[i];
    const auto is_alike = [&](const OpenSpan& later) {
      return later.kind == span.kind && later.name == span.name;
    };
    if (span.kind != SpanKind::TorchRange ||
        std::none_of(open_.begin() + i + 1, open_.begin() + depth_, is_alike))
      open_[kept++] = span;
  }
  if (std::exchange(depth_, kept) != kept)
    note(NoteKind::Warning, "",
         "ranges that ended on another thread were left out, but not their ops");
}

void Recorder::begin(SpanKind kind, std::string_view name, const void* key, uint64_t extra,
                     const SpanDetails& details) {
  if (depth_ == open_.size() && too_deep_ == 0) drop_abandoned_ranges();
  if (depth_ == open_.size()) {
    if (too_deep_++ == 0) {
      note(NoteKind::Warning, "", "ops and ranges nested over 512 deep were left out");
    }
    return;
  }
  if (depth_ == 0 || kind == SpanKind::Step || kind == SpanKind::Call) sample_from_now_on();
  if (kind == SpanKind::Call) process_has_called.store(true, std::memory_order_relaxed);
  const bool is_inner = in_op();
  const bool is_op = !is_inner && (kind == SpanKind::Op ||
                                   (kind == SpanKind::TorchFunction && names_operator(name)));
  OpenSpan& span = open_[depth_++];
  span = {key, 0, 0, extra, kind, details.framework, !paused(), is_inner || is_op};
  if (span.recorded) {
    span.name = writer_.intern(whole_characters(name, kLongestName));
    if (!details.inputs.empty()) span.inputs = writer_.intern(details.inputs);
    if (!details.source.empty()) span.source = writer_.intern(details.source);
    if (kind == SpanKind::Step || kind == SpanKind::Call) {
      refresh_sampling();
      span.usage_at_start = UsageCounts::now();
    }
    if (is_op) span.usage_at_start = UsageCounts::now_if_asked();
  }
  // Distinct starts keep the nesting unambiguous under a coarse clock.
  span.start_ns = earliest_ns_ = std::max(event_ns(), earliest_ns_ + 1);
  if (span.recorded && bounds_a_request(kind)) add_clock(span.start_ns);
}

void Recorder::add_clock(int64_t time_ns) {
  ClockRecord clock = own_clock();
  clock.time_ns = time_ns;
  writer_.append(clock);
}

void Recorder::add_call_counts(CallCountsRecord counts) {
  counts.header = header(RecordType::CallCounts, 0);
  counts.time_ns = now_ns();
  if (!paused()) writer_.append(counts);
}

std::optional<Recorder::OpenSpan> Recorder::close(const void* key) {
  size_t index = depth_;
  while (index > 0 && open_[index - 1].key != key) --index;
  if (index == 0) return std::nullopt;
  const OpenSpan span = open_[index - 1];
  std::copy(open_.begin() + index, open_.begin() + depth_, open_.begin() + index - 1);
  --depth_;
  return span;
}

void Recorder::abandon(const void* key) { close(key); }

void Recorder::end(const void* key, uint64_t extra) {
  if (too_deep_ > 0) {
    --too_deep_;
    return;
  }
  const auto closed = close(key);
  if (!closed) return;
  const OpenSpan& span = *closed;
  earliest_ns_ = std::max(event_ns(), earliest_ns_ + 1);
  if (!span.recorded) return;
  if (bounds_a_request(span.kind)) add_clock(earliest_ns_);
  if (span.inputs != 0 || span.source != 0 || span.usage_at_start.is_measured()) {
    const auto [faults, bytes] = span.usage_at_start.until_now();
    writer_.append(DetailsRecord{header(RecordType::Details, 0), faults,
                                 recording_options().with_memory ? bytes : 0, span.inputs,
                                 span.source});
  }
  writer_.append(
      SpanRecord{header(RecordType::Span, span.kind, static_cast<size_t>(span.framework)),
                 span.start_ns, earliest_ns_, span.name, span.extra | extra});
}

void Recorder::add_usage(const UsageCounts& usage) {
  if (usage.is_measured() && !paused())
    writer_.append(
        DetailsRecord{header(RecordType::Details, 0), usage.page_faults, usage.allocated_bytes});
}

void Recorder::mark_step() {
  if (paused()) return;
  const uint64_t name = writer_.intern("step");
  earliest_ns_ = std::max(event_ns(), earliest_ns_ + 1);
  writer_.append(SpanRecord{header(RecordType::Span, SpanKind::StepMark), earliest_ns_,
                            earliest_ns_, name, 0});
}

void Recorder::note(NoteKind kind, std::string_view key, std::string_view value) {
  const NoteRecord record{header(RecordType::Note, kind),
                          writer_.intern(whole_characters(key, kLongestName)),
                          writer_.intern(whole_characters(value, kLongestName))};
  writer_.define(3 * record.key + record.value + record.header.detail, record);
}

void Recorder::note(CaptureMethod method) {
  writer_.append(
      NoteRecord{header(RecordType::Note, NoteKind::Method), static_cast<uint64_t>(method), 0});
}

void Recorder::note(Shortfall shortfall) {
  writer_.append(NoteRecord{header(RecordType::Note, NoteKind::Shortfall),
                            static_cast<uint64_t>(shortfall), 0});
}

void Recorder::note(Framework framework) {
  note(NoteKind::Fact, "framework", to_string(framework));
  note_surroundings();
}

void Recorder::note_surroundings() {
  for (const char* name : kNotedVariables) {
    if (const char* value = real_getenv(name)) note(NoteKind::Variable, name, value);
  }
  // taskset or numactl may have narrowed them. So may OpenMP, but for this thread alone.
  const auto pins_threads = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  if (cpus_at_load > 0 && std::ranges::none_of(pins_threads, real_getenv)) {
    std::array<char, 16> text{};
    std::snprintf(text.data(), text.size(), "%d", cpus_at_load);
    note(NoteKind::Fact, "cpus", text.data());
  }
}

SpooledLine Recorder::prepare_line(std::string_view record, int64_t end_ns, uint8_t flags) {
  SpooledLine line{.end_ns = end_ns, .flags = flags};
  const std::string_view tail = rest(record, record.rfind(',') + 1);
  if (tail.size() <= line.tail.size()) {
    std::ranges::copy(tail, line.tail.begin());
    record.remove_suffix(tail.size());
  }
  line.text = writer_.intern(record);
  return line;
}

void Recorder::add_line(const SpooledLine& line, WhilePaused while_paused, const void* primitive,
                        std::span<const uint64_t> buffers) {
  LineRecord record{header(RecordType::Line, line.flags, buffers.size()),
                    earliest_ns_,
                    line.end_ns,
                    reinterpret_cast<uintptr_t>(primitive),
                    line.text,
                    line.tail};
  if (!paused() || while_paused == WhilePaused::Keep) {
    writer_.append(record, buffers.data(), buffers.size_bytes());
  } else if (while_paused == WhilePaused::Define) {
    record.header = header(RecordType::Line, line.flags | kDefinitionOnly);
    writer_.define(record.primitive, record);
  } else {
    return;
  }
  earliest_ns_ = std::max(earliest_ns_, line.end_ns);
}

void Recorder::add_execution(const void* primitive, int64_t start_ns, int64_t end_ns,
                             std::span<const uint64_t> buffers) {
  if (paused()) return;
  sample_from_now_on();
  start_ns = std::max(start_ns, earliest_ns_);
  earliest_ns_ = std::max(start_ns, end_ns);
  writer_.append(ExecutionRecord{header(RecordType::Execution, 0, buffers.size()), start_ns,
                                 earliest_ns_, reinterpret_cast<uintptr_t>(primitive)},
                 buffers.data(), buffers.size_bytes());
}

void Recorder::add_described_execution(uint64_t description, int64_t start_ns, int64_t end_ns) {
  if (paused()) return;
  start_ns = std::max(start_ns, earliest_ns_);
  earliest_ns_ = std::max(start_ns, end_ns);
  writer_.append(ExecutionRecord{header(RecordType::Execution, kDescribed), start_ns, earliest_ns_,
                                 description});
}

void Recorder::add_submission(const void* primitive, int64_t at_ns) {
  if (paused()) return;
  writer_.append(ExecutionRecord{header(RecordType::Execution, kOnlySubmitted), at_ns, at_ns,
                                 reinterpret_cast<uintptr_t>(primitive)});
}

void Recorder::add_creation(const void* primitive, std::string_view description, int64_t start_ns,
                            int64_t end_ns, CacheVerdict verdict) {
  if (paused()) verdict = CacheVerdict::DefinitionOnly;
  if (verdict != CacheVerdict::DefinitionOnly) {
    start_ns = std::max(start_ns, earliest_ns_);
    end_ns = earliest_ns_ = std::max(start_ns, end_ns);
  }
  const auto handle = reinterpret_cast<uintptr_t>(primitive);
  writer_.define(handle, CreationRecord{header(RecordType::Creation, verdict), start_ns, end_ns,
                                        handle, writer_.intern(description)});
}

void Recorder::add_ukernel_call(int64_t duration_ns) {
  if (!paused()) writer_.add_ukernel_call(duration_ns);
}

}  // namespace opscope::capture
