#include "profiler/analysis/export.hpp"

#include <fmt/core.h>

#include <utility>

#include "traces/text.hpp"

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

constexpr size_t kFirstDetail = 6;

const std::vector<Column>& event_columns() {
  static const std::vector<Column> columns{
      {"kind"},        {"event"},   {"start_ms"},   {"duration_ms"}, {"process"},
      {"thread"},      {"step"},    {"op"},         {"layer"},       {"impl"},
      {"propagation"}, {"shape"},   {"tensors"},    {"attributes"},  {"auxiliary"},
      {"cache"},       {"buffers"}, {"passed_over"}};
  return columns;
}

Row event_row(const Profile& profile, uint32_t index) {
  const Trace& trace = profile.trace;
  const Event event = trace.events[index];
  const Thread& thread = trace.threads[event.thread];
  const Process& process = trace.processes[thread.process];
  const Step* step = profile.steps.of(index);
  const uint32_t op = profile.nesting.op(index);
  const uint32_t layer = profile.nesting.layer_label(index);
  Row row{std::string(to_string(event.kind)),
          is_primitive(event.kind) ? trace.descriptor(index).kind : trace.label(index).name,
          known_if(trace.has_clock, to_ms(event.start_ns)),
          event.duration_ms,
          process.pid ? Value(*process.pid) : Value(process.name),
          or_unknown(thread.tid),
          step != nullptr ? Value(int64_t{step->index}) : Value(),
          op != kNone ? Value(trace.label(op).name) : Value(),
          layer != kNone ? Value(trace.labels[layer].layer) : Value()};
  if (is_primitive(event.kind)) {
    const Descriptor& descriptor = trace.descriptor(index);
    const auto fields = split(descriptor.text, ',');
    row.insert(
        row.end(),
        {text_or_unknown(descriptor.impl), text_or_unknown(descriptor.propagation),
         text_or_unknown(descriptor.shape), text_or_unknown(fields.size() > 4 ? fields[4] : ""),
         text_or_unknown(descriptor.attributes), text_or_unknown(descriptor.auxiliary),
         text_or_unknown(to_string(event.cache)),
         text_or_unknown(buffers_text(trace.buffer_sets[event.buffers])),
         text_or_unknown(event.cache == CacheState::Miss ? refusals_text(descriptor) : "")});
  }
  row.resize(event_columns().size());
  return row;
}

std::string microseconds(int64_t ns) { return fmt::format("{}.{:03}", ns / 1000, ns % 1000); }

std::string chrome_name(const char* what, size_t process, size_t thread, const std::string& name) {
  return fmt::format(
      R"({{"ph": "M", "name": "{}_name", "pid": {}, "tid": {}, "args": {{"name": {}}}}})", what,
      process + 1, thread + 1, json_value(name));
}

std::string chrome_event(const Profile& profile, uint32_t index) {
  const Trace& trace = profile.trace;
  const Event event = trace.events[index];
  const Row row = event_row(profile, index);
  std::vector<std::string> arguments;
  for (size_t i = kFirstDetail; i < row.size(); ++i) {
    if (row[i].index() != 0)
      arguments.push_back(fmt::format(R"("{}": {})", event_columns()[i].key, json_value(row[i])));
  }
  // A viewer drops a slice that outlasts the one around it, which rounding can cause.
  int64_t end_ns = trace.events.end_ns(index);
  if (const uint32_t parent = profile.nesting.parent(index);
      parent != kNone && is_primitive(event.kind)) {
    end_ns = std::min(end_ns, trace.events.end_ns(parent));
  }
  const std::string prefix = event.kind == EventKind::Creation ? "create " : "";
  return fmt::format(
      R"({{"name": {}, "cat": {}, {}, "ts": {}, "pid": {}, "tid": {}, "args": {{{}}}}})",
      json_value(prefix + std::get<std::string>(row[1])), json_value(row[0]),
      event.kind == EventKind::StepMark
          ? R"("ph": "i", "s": "p")"
          : R"("ph": "X", "dur": )" + microseconds(end_ns - event.start_ns),
      microseconds(event.start_ns), trace.process_of(index) + 1, event.thread + 1,
      join(arguments, ", "));
}

}  // namespace

void export_events_csv(const Profile& profile, const CsvStyle& style, const TextSink& sink) {
  sink(csv_header(event_columns(), style));
  for (uint32_t i = 0; i < profile.trace.events.size(); ++i)
    sink(csv_row(event_row(profile, i), style));
}

void export_chrome_trace(const Profile& profile, const TextSink& sink) {
  const Trace& trace = profile.trace;
  sink(fmt::format(R"({{"displayTimeUnit": "ms", "otherData": {}, "traceEvents": [)",
                   json_environment(trace.environment)));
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
  for (uint32_t i = 0; i < trace.events.size(); ++i) emit(chrome_event(profile, i));
  sink("\n]}\n");
}

}  // namespace opscope
