#include "profiler/present/export.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "traces/support/text.hpp"

namespace opscope {
namespace {

std::string buffers_text(const BufferSet& buffers) {
  std::vector<std::string> parts;
  for (const Buffer& buffer : buffers)
    parts.push_back(fmt::format("{}={:#x}", buffer.argument_name(), buffer.address));
  return join(parts, " ");
}

std::string refusals_text(const Descriptor& descriptor) {
  std::vector<std::string> parts;
  parts.reserve(descriptor.refusals.size());
  for (const Refusal& refusal : descriptor.refusals) {
    parts.push_back(refusal.impl.empty() ? refusal.reason : refusal.impl + ": " + refusal.reason);
  }
  return join(parts, "; ");
}

Row descriptor_cells(const Descriptor& descriptor) {
  const auto fields = split(descriptor.text, ',');
  return {text_or_unknown(descriptor.impl.text),
          text_or_unknown(descriptor.propagation.text),
          text_or_unknown(descriptor.shape),
          text_or_unknown(fields.size() > 4 ? fields[4] : ""),
          text_or_unknown(descriptor.attributes.text),
          text_or_unknown(descriptor.auxiliary.text)};
}

const std::string& name_of(const Trace& trace, uint32_t event) {
  return is_primitive(trace.events.kind[event]) ? trace.descriptor(event).kind.text
                                                : trace.label(event).name;
}

/// Descriptors and labels in one numbering.
uint32_t name_id(const Trace& trace, uint32_t event) {
  return 2 * trace.events.subject[event] + (is_primitive(trace.events.kind[event]) ? 1 : 0);
}

class TextsById {
 public:
  template <typename Make>
  const std::string& get(uint32_t id, const Make& make) {
    const uint32_t slot = id + 1;  // kNone comes first
    if (slot >= texts_.size()) texts_.resize(slot + size_t{1});
    std::optional<std::string>& text = texts_[slot];
    return text ? *text : text.emplace(make());
  }

 private:
  std::vector<std::optional<std::string>> texts_;
};

const std::vector<Column>& event_columns() {
  static const std::vector<Column> columns{
      {"kind"},        {"event"},   {"start_ms"},    {"duration_ms"}, {"process"},
      {"thread"},      {"step"},    {"op"},          {"layer"},       {"impl"},
      {"propagation"}, {"shape"},   {"tensors"},     {"attributes"},  {"auxiliary"},
      {"cache"},       {"buffers"}, {"passed_over"}, {"host"},        {"rank"},
      {"run"},         {"phase"},   {"steady"},      {"outermost"},   {"collective"},
      {"inputs"},      {"source"}};
  return columns;
}

/// The first of each run of columns that one thing decides.
enum Run : uint8_t {
  kKind,
  kName,
  kTimes,
  kThread = 4,
  kStep = 6,
  kOp,
  kLayer,
  kDescriptor,
  kCache = 15,
  kBuffers,
  kPassedOver,
  kOrigin,
  kPhase = 21,
  kSteady,
  kOutermost,
  kOpDetails,
  kRunLimit
};

/// Writes events' cells. All but the times repeat, so each of those is spelled once.
class CellWriter {
 public:
  using Spell = std::function<std::string(size_t column, const Value& value)>;
  CellWriter(const Profile& profile, Spell spell) : profile_(&profile), spell_(std::move(spell)) {}

  void add_identity(uint32_t event, std::string& out) {
    const Trace& trace = profile_->trace;
    const EventKind kind = trace.events.kind[event];
    out +=
        once(kKind, static_cast<uint32_t>(kind), [&] { return Row{std::string(to_string(kind))}; });
    out += once(kName, name_id(trace, event), [&] { return Row{name_of(trace, event)}; });
  }

  void add_times_and_thread(uint32_t event, std::string& out) {
    const Trace& trace = profile_->trace;
    out += spell_(kTimes, known_if(trace.has_clock, to_ms(trace.events.start_ns[event])));
    out += spell_(kTimes + 1, trace.events.duration_ms[event]);
    out += once(kThread, trace.events.thread[event], [&] {
      const Process& process = trace.processes[trace.process_of(event)];
      return Row{process.pid ? Value(*process.pid) : Value(process.name),
                 or_unknown(trace.threads[trace.events.thread[event]].tid)};
    });
  }

  void add_details(uint32_t index, std::string& out) {
    const Trace& trace = profile_->trace;
    const Event event = trace.events[index];
    const Step* step = profile_->steps.of(index);
    const uint32_t op = profile_->nesting.op(index);
    const uint32_t layer = profile_->nesting.layer_label(index);
    const bool is_of_onednn = is_primitive(event.kind);
    out += once(kStep, step != nullptr ? step->index : kNone,
                [&] { return Row{int64_t{step->index}}; });
    out += once(kOp, op != kNone ? trace.events.subject[op] : kNone,
                [&] { return Row{trace.label(op).name}; });
    out += once(kLayer, layer, [&] { return Row{trace.labels[layer].layer}; });
    out += once(
        kDescriptor, is_of_onednn ? event.subject : kNone,
        [&] { return descriptor_cells(trace.descriptor(index)); }, kCache - kDescriptor);
    out += once(kCache, is_of_onednn ? static_cast<uint32_t>(event.cache) : kNone,
                [&] { return Row{text_or_unknown(to_string(event.cache))}; });
    out += once(kBuffers, is_of_onednn ? event.buffers : kNone, [&] {
      return Row{text_or_unknown(buffers_text(trace.buffer_sets[event.buffers]))};
    });
    out +=
        once(kPassedOver, is_of_onednn && event.cache == CacheState::Miss ? event.subject : kNone,
             [&] { return Row{text_or_unknown(refusals_text(trace.descriptor(index)))}; });
  }

  /// What tells one machine's events from another's, and what a query picks them by.
  void add_context(uint32_t event, const std::string& run, std::string& out) {
    const Trace& trace = profile_->trace;
    const Process& process = trace.processes[trace.process_of(event)];
    out += once(kOrigin, trace.process_of(event), [&] {
      return Row{text_or_unknown(process.host), or_unknown(process.rank), text_or_unknown(run)};
    });
    const Phase phase = profile_->phases.of(event);
    out += once(kPhase, phase != Phase::None ? static_cast<uint32_t>(phase) : kNone,
                [&] { return Row{std::string(to_string(phase))}; });
    for (const auto& [column, holds] : {std::pair(kSteady, profile_->steps.is_steady(event)),
                                        std::pair(kOutermost, profile_->nesting.is_unit(event))})
      out += once(column, holds ? 1 : 0, [value = holds] { return Row{value}; });
    const uint32_t op =
        trace.events.kind[event] == EventKind::Op ? event : profile_->nesting.op(event);
    out += once(
        kOpDetails, op != kNone ? trace.events.subject[op] : kNone,
        [&] {
          const Label& label = trace.label(op);
          return Row{label.op_class() == OpClass::Collective,
                     text_or_unknown(to_string(label.inputs)), text_or_unknown(label.source)};
        },
        3);
  }

 private:
  /// kNone stands for `width` unknown cells.
  template <typename Cells>
  const std::string& once(Run run, uint32_t id, const Cells& cells, size_t width = 1) {
    return spelled_[run].get(id, [&] {
      std::string text;
      size_t column = run;
      for (const Value& cell : id != kNone ? cells() : Row(width)) text += spell_(column++, cell);
      return text;
    });
  }

  const Profile* profile_;
  Spell spell_;
  std::array<TextsById, kRunLimit> spelled_;
};

std::string chrome_name(const char* what, size_t process, size_t thread, const std::string& name) {
  return fmt::format(
      R"({{"ph": "M", "name": "{}_name", "pid": {}, "tid": {}, "args": {{"name": {}}}}})", what,
      process + 1, thread + 1, json_value(name));
}

void add_microseconds(int64_t ns, std::string& out) {
  out += fmt::format("{}.{:03}", ns / 1000, ns % 1000);
}

/// Gives each process's steps a track above its threads, and more where steps overlap.
void emit_step_tracks(const Profile& profile, const std::function<void(const std::string&)>& emit) {
  const Trace& trace = profile.trace;
  std::vector<uint32_t> process_of_lane(profile.steps.lanes(), kNone);
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    const Step* step = profile.steps.of(event);
    if (step != nullptr && process_of_lane[step->lane] == kNone)
      process_of_lane[step->lane] = trace.process_of(event);
  }
  struct Track {
    size_t thread = 0;
    int64_t end_ns = 0;
  };
  std::vector<std::vector<Track>> tracks(profile.steps.lanes());
  size_t next_thread = trace.threads.size();
  for (const Step& step : profile.steps.all()) {
    const uint32_t process = process_of_lane[step.lane];
    if (process == kNone) continue;
    auto& own = tracks[step.lane];
    auto track =
        std::ranges::find_if(own, [&](const Track& t) { return t.end_ns <= step.start_ns; });
    if (track == own.end()) {
      track = own.insert(track, {next_thread++});
      emit(chrome_name("thread", process, track->thread, "steps"));
      emit(fmt::format(
          R"({{"ph": "M", "name": "thread_sort_index", "pid": {}, "tid": {}, "args": {{"sort_index": -1}}}})",
          process + 1, track->thread + 1));
    }
    track->end_ns = step.end_ns;
    std::string line = fmt::format(
        R"({{"name": "step {}", "cat": "steps", "ph": "X", "pid": {}, "tid": {}, "args": {{"steady": {}}})",
        step.index, process + 1, track->thread + 1, step.steady);
    add_microseconds(step.start_ns, line += R"(, "ts": )");
    add_microseconds(step.end_ns - step.start_ns, line += R"(, "dur": )");
    emit(line + '}');
  }
}

class ChromeEventWriter {
 public:
  explicit ChromeEventWriter(const Profile& profile)
      : profile_(&profile), cells_(profile, [](size_t column, const Value& value) {
          return value == Value()
                     ? ""
                     : fmt::format(R"("{}": {}, )", event_columns()[column].key, json_value(value));
        }) {}

  void add(uint32_t index, std::string& out) {
    const Trace& trace = profile_->trace;
    const Event event = trace.events[index];
    out += openings_[static_cast<size_t>(event.kind)].get(event.subject, [&] {
      const std::string prefix = event.kind == EventKind::Creation ? "create " : "";
      return fmt::format(
          R"({{"name": {}, "cat": "{}", "ph": {})", json_value(prefix + name_of(trace, index)),
          to_string(event.kind),
          event.kind == EventKind::StepMark ? R"("i", "s": "p")" : R"("X", "dur": )");
    });
    if (event.kind != EventKind::StepMark) add_microseconds(end_ns(index) - event.start_ns, out);
    add_microseconds(event.start_ns, out += R"(, "ts": )");
    out += places_.get(event.thread, [&] {
      return fmt::format(R"(, "pid": {}, "tid": {}, "args": {{)", trace.process_of(index) + 1,
                         event.thread + 1);
    });
    cells_.add_details(index, out);
    if (out.ends_with(", ")) out.resize(out.size() - 2);
    out += "}}";
  }

 private:
  /// A viewer drops a slice that outlasts the one around it, which rounding can cause.
  int64_t end_ns(uint32_t event) const {
    const Events& events = profile_->trace.events;
    const uint32_t parent = profile_->nesting.parent(event);
    return parent != kNone && is_primitive(events.kind[event])
               ? std::min(events.end_ns(event), events.end_ns(parent))
               : events.end_ns(event);
  }

  const Profile* profile_;
  CellWriter cells_;
  std::array<TextsById, static_cast<size_t>(EventKind::Call) + 1> openings_;
  TextsById places_;
};

}  // namespace

void export_events_csv(const Profile& profile, const std::string& run, const CsvStyle& style,
                       const TextSink& sink) {
  sink(csv_header(event_columns(), style));
  CellWriter cells(profile, [&](size_t, const Value& value) {
    return csv_cell(value, style) + style.delimiter;
  });
  std::string line;
  for (uint32_t event = 0; event < profile.trace.events.size(); ++event) {
    line.clear();
    cells.add_identity(event, line);
    cells.add_times_and_thread(event, line);
    cells.add_details(event, line);
    cells.add_context(event, run, line);
    line.back() = '\n';
    sink(line);
  }
}

void export_chrome_trace(const Profile& profile, const TextSink& sink) {
  const Trace& trace = profile.trace;
  sink(fmt::format(R"({{"displayTimeUnit": "ms", "otherData": {}, "traceEvents": [)",
                   json_environment(Environment(trace.facts))));
  const char* separator = "\n";
  const auto emit = [&](const std::string& json) { sink(std::exchange(separator, ",\n") + json); };
  // Our own numbers serve as ids, since ranks on different hosts can share a pid.
  for (size_t i = 0; i < trace.threads.size(); ++i) {
    const Thread& thread = trace.threads[i];
    const Process& process = trace.processes[thread.process];
    emit(
        chrome_name("process", thread.process, i,
                    process.pid ? fmt::format("{} {}", process.name, *process.pid) : process.name));
    emit(chrome_name("thread", thread.process, i,
                     thread.tid ? fmt::format("thread {}", *thread.tid) : "all threads"));
  }
  ChromeEventWriter events(profile);
  std::string line;
  for (uint32_t event = 0; event < trace.events.size(); ++event) {
    events.add(event, line = std::exchange(separator, ",\n"));
    sink(line);
  }
  emit_step_tracks(profile, emit);
  sink("\n]}\n");
}

}  // namespace opscope
