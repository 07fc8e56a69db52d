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
      {"kind"},        {"event"},   {"start_ms"},   {"duration_ms"}, {"process"},
      {"thread"},      {"step"},    {"op"},         {"layer"},       {"impl"},
      {"propagation"}, {"shape"},   {"tensors"},    {"attributes"},  {"auxiliary"},
      {"cache"},       {"buffers"}, {"passed_over"}};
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
  static void add_microseconds(int64_t ns, std::string& out) {
    out += fmt::format("{}.{:03}", ns / 1000, ns % 1000);
  }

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

void export_events_csv(const Profile& profile, const CsvStyle& style, const TextSink& sink) {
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
  sink("\n]}\n");
}

}  // namespace opscope
