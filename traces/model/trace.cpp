#include "traces/model/trace.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "traces/support/error.hpp"
#include "traces/support/memory.hpp"
#include "traces/support/text.hpp"

namespace opscope {
namespace {

template <typename Value>
uint32_t last_index(const Value& container) {
  return static_cast<uint32_t>(container.size() - 1);
}

template <typename Action>
void for_each_column(Events& events, Action action) {
  action(events.kind);
  action(events.cache);
  action(events.subject);
  action(events.thread);
  action(events.buffers);
  action(events.start_ns);
  action(events.duration_ms);
}

void append_trace(Trace& merged, const Trace& part) {
  std::vector<uint32_t> descriptor_ids;
  for (const Descriptor& descriptor : part.descriptors) {
    descriptor_ids.push_back(merged.intern_descriptor(descriptor.text));
    auto& refusals = merged.descriptors[descriptor_ids.back()].refusals;
    if (refusals.empty()) refusals = descriptor.refusals;
  }
  std::vector<uint32_t> label_ids;
  label_ids.reserve(part.labels.size());
  for (const Label& label : part.labels) label_ids.push_back(merged.intern_label(label));
  const auto first_process = static_cast<uint32_t>(merged.processes.size());
  const auto first_thread = static_cast<uint32_t>(merged.threads.size());
  const uint32_t buffer_offset = last_index(merged.buffer_sets);
  for (Process process : part.processes) {
    process.clock += first_process;
    merged.add_process(std::move(process));
  }
  for (const Thread& thread : part.threads) {
    merged.add_thread({thread.process + first_process, thread.tid});
  }
  merged.buffer_sets.insert(merged.buffer_sets.end(), part.buffer_sets.begin() + 1,
                            part.buffer_sets.end());
  for (uint32_t i = 0; i < part.events.size(); ++i) {
    Event event = part.events[i];
    event.subject = (is_primitive(event.kind) ? descriptor_ids : label_ids)[event.subject];
    event.thread += first_thread;
    if (event.buffers != 0) event.buffers += buffer_offset;
    if (event.usage != 0) event.usage = merged.intern_usage(part.usages[event.usage]);
    merged.events.push_back(event);
  }
  for (Sample sample : part.samples) {
    sample.process += first_process;
    merged.samples.push_back(sample);
  }
  merged.activity.append(part.activity, first_process, first_thread);
  merged.facts.add(part.facts);
  merged.warnings.insert(merged.warnings.end(), part.warnings.begin(), part.warnings.end());
  merged.totals.insert(merged.totals.end(), part.totals.begin(), part.totals.end());
  if (merged.ukernels && part.ukernels) {
    merged.ukernels->calls += part.ukernels->calls;
    merged.ukernels->total_ms += part.ukernels->total_ms;
  } else {
    merged.ukernels.reset();
  }
  merged.untimed.calls += part.untimed.calls;
  merged.untimed.reorder_calls += part.untimed.reorder_calls;
  merged.has_compute &= part.has_compute;
  merged.has_reorders &= part.has_reorders;
  merged.has_clock &= part.has_clock;
  merged.has_creations &= part.has_creations;
}

}  // namespace

std::string_view to_string(EventKind kind) {
  constexpr std::array kNames{"exec",  "create", "op",        "range",
                              "layer", "step",   "step-mark", "call"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view to_string(CacheState state) {
  constexpr std::array kNames{"", "miss", "hit", "kernel-hit", "nested-hit", "persistent-hit"};
  return kNames.at(static_cast<size_t>(state));
}

std::string Buffer::argument_name() const {
  switch (argument) {
    case kSource: return "src";
    case kSource + 1: return "src1";
    case kDestination: return "dst";
    case kWeights: return "wei";
    case kBias: return "bia";
    case kDiffSource: return "diff_src";
    case kDiffDestination: return "diff_dst";
    case kDiffWeights: return "diff_wei";
    case kDiffBias: return "diff_bia";
    case kPostOp: return "post_op";
    default:
      return argument >= kMultipleSources ? fmt::format("src{}", argument - kMultipleSources)
                                          : fmt::format("arg{}", argument);
  }
}

void Events::reserve(size_t count) {
  constexpr double kBytesWithAnalysis = 64;
  if (count >= kNone) throw Error("a trace holds at most {} events", kNone - 1);
  require_memory(kBytesWithAnalysis * (static_cast<double>(count) - size()),
                 fmt::format("a trace of {} events", with_thousands(static_cast<int64_t>(count))));
  for_each_column(*this, [&](auto& column) { reserve_large(column, count); });
}

void Events::append(const Events& more, size_t count) {
  count = std::min<size_t>(count, more.size());
  if (size() + count > kind.capacity()) reserve(2 * size_t{size()} + count);
  if (!more.usage.empty()) {
    usage.resize(size());
    usage.insert(usage.end(), more.usage.begin(),
                 more.usage.begin() + static_cast<ptrdiff_t>(std::min(count, more.usage.size())));
  }
  const auto extend = [&](auto&... columns) {
    return [&](const auto&... others) {
      (columns.insert(columns.end(), others.begin(),
                      others.begin() + static_cast<ptrdiff_t>(count)),
       ...);
    };
  };
  extend(kind, cache, subject, thread, buffers, start_ns, duration_ms)(
      more.kind, more.cache, more.subject, more.thread, more.buffers, more.start_ns,
      more.duration_ms);
}

void Events::sort() {
  const auto before = [this](uint32_t a, uint32_t b) {
    if (start_ns[a] != start_ns[b]) return start_ns[a] < start_ns[b];
    if (is_primitive(kind[a]) || is_primitive(kind[b])) {
      return !is_primitive(kind[a]) && is_primitive(kind[b]);
    }
    return duration_ms[a] > duration_ms[b];
  };
  uint32_t sorted = 1;
  while (sorted < size() && !before(sorted, sorted - 1)) ++sorted;
  if (sorted >= size()) return;
  std::vector<uint32_t> order(size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, before);
  const auto reorder = [&](auto& column) {
    const auto unsorted = column;
    for (size_t i = 0; i < order.size(); ++i) column[i] = unsorted[order[i]];
  };
  for_each_column(*this, reorder);
  if (!usage.empty()) usage.resize(size()), reorder(usage);
}

uint32_t Trace::intern_descriptor(std::string_view text) {
  const auto [entry, added] = descriptor_ids_.try_emplace(std::string(text), descriptors.size());
  if (added) descriptors.push_back(parse_descriptor(text));
  return entry->second;
}

uint32_t Trace::intern_label(const Label& label) {
  const auto [entry, added] = label_ids_.try_emplace(label, labels.size());
  if (added) labels.push_back(label);
  return entry->second;
}

size_t Trace::BufferSetHash::operator()(const BufferSet& buffers) const {
  size_t hash = 0;
  for (const Buffer& buffer : buffers) hash = hash * 1000003 + buffer.address + buffer.argument;
  return hash;
}

uint32_t Trace::intern_buffers(const BufferSet& buffers) {
  if (buffers.empty()) return 0;
  const auto [entry, added] = buffer_set_ids_.try_emplace(buffers, buffer_sets.size());
  if (added) buffer_sets.push_back(buffers);
  return entry->second;
}

uint32_t Trace::intern_usage(const Usage& usage) {
  const auto [entry, added] = usage_ids_.try_emplace(usage, usages.size());
  if (added) usages.push_back(usage);
  return entry->second;
}

uint32_t Trace::add_process(Process process) {
  processes.push_back(std::move(process));
  return last_index(processes);
}

uint32_t Trace::add_thread(Thread thread) {
  threads.push_back(thread);
  return last_index(threads);
}

bool Trace::has(EventKind kind) const {
  return std::ranges::find(events.kind, kind) != events.kind.end();
}

void Trace::require_events(std::string_view user) const {
  if (!is_summary()) return;
  throw Error(
      "{} needs events, and {} is a summary table ({}) with totals only; use a trace or a verbose "
      "log",
      user, facts.file.text(), facts.source.text());
}

void Trace::require_primitives(std::string_view user) const {
  require_events(user);
  if (has_compute) return;
  if (facts.source == Source::Recording && !has_creations)
    throw Error("{} needs oneDNN's primitives, and {} has kernels of its own", user,
                to_string(facts.main_framework().framework));
  if (facts.source == Source::Recording)
    throw Error("{} needs the times of executions, which this recording lacks: {}", user,
                join(warnings, "\n"));
  if (has_creations)
    throw Error("{} needs executions, and the log has creations only; set ONEDNN_VERBOSE=2", user);
  throw Error(
      "{} needs oneDNN's primitives, and {} ({}) has ops only; use `opscope record` or a verbose "
      "log",
      user, facts.file.text(), facts.source.text());
}

void Trace::require_ops_or_primitives(std::string_view user) const {
  if (!has(EventKind::Op)) require_primitives(user);
}

bool Trace::has_op_inputs() const {
  // A call of a text model always has its count of tokens, which has no type.
  return std::ranges::any_of(labels, [](const Label& label) {
    return std::ranges::any_of(
        label.inputs.tensors, [](const OpInput& input) { return input.type != DataType::Unknown; });
  });
}

void Trace::finish() {
  events.sort();
  std::ranges::stable_sort(samples, {}, &Sample::time_ns);
  const int64_t origin = events.size() > 0 ? events.start_ns.front() : 0;
  activity.finish(origin);
  if (origin == 0) return;
  for (int64_t& start : events.start_ns) start -= origin;
  for (Sample& sample : samples) sample.time_ns -= origin;
}

Trace merge(std::vector<Trace> traces) {
  if (traces.size() == 1) return std::move(traces.front());
  Trace merged;
  merged.ukernels.emplace();
  for (Trace& part : traces) {
    append_trace(merged, part);
    part = Trace();
  }
  if (merged.is_summary() && merged.events.size() > 0)
    throw Error("a summary table cannot be merged with events");
  merged.finish();
  return merged;
}

}  // namespace opscope
