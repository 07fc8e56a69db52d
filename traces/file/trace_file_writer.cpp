#include <zstd.h>

#include <algorithm>
#include <memory>

#include <array>
#include "traces/file/trace_file.hpp"
#include "traces/file/trace_file_layout.hpp"
#include "traces/support/error.hpp"

namespace opscope {
namespace {

using trace_file::Section;

// Blocks grow, so that a cut costs a small trace little and a large one still compresses well.
constexpr uint32_t kFirstBlockEvents = 16;
constexpr uint32_t kMostBlockEvents = 8192;
constexpr size_t kFlushBytes = size_t{4} << 20U;

void put_u32(std::string& out, size_t value) {
  for (unsigned shift = 0; shift < 32; shift += 8) out += static_cast<char>(value >> shift);
}

void put_number(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out += static_cast<char>(value | 0x80U);
  out += static_cast<char>(value);
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

void put_optional(std::string& out, std::optional<int64_t> id) {
  put_number(out, id ? static_cast<uint64_t>(*id) + 1 : 0);
}

void put_signed(std::string& out, int64_t value) {
  put_number(out, static_cast<uint64_t>(value) << 1U ^ static_cast<uint64_t>(value >> 63));
}

void put_dims(std::string& out, const Dims& dims) {
  put_number(out, dims.size());
  for (const int64_t size : dims) put_signed(out, size);
}

class Writer {
 public:
  explicit Writer(const Trace& trace) : trace_(&trace), file_(trace_file::kMagic) {
    put_u32(file_, kTraceFormatVersion);
  }

  std::string encode() {
    write_run();
    const uint32_t total = trace_->events.size();
    uint32_t block_events = kFirstBlockEvents;
    for (uint32_t first = 0; first < total;) {
      const uint32_t end = first + std::min(block_events, total - first);
      write_definitions(first, end);
      write_events(first, end);
      flush_block();
      first = end;
      block_events = std::min(block_events + block_events / 4, kMostBlockEvents);
    }
    write_activity(trace_->activity);
    end_section(Section::End);
    flush_block();
    return std::move(file_);
  }

 private:
  void write_run() {
    put_text(section_, OPSCOPE_VERSION);
    put_number(
        section_,
        (trace_->has_clock ? trace_file::kHasClock : 0) |
            (trace_->has_creations ? trace_file::kHasCreations : 0) |
            (trace_->has_compute ? 0 : trace_file::kLacksExecutions) |
            (trace_->has_reorders && !trace_->has_compute ? trace_file::kHasReordersAlone : 0));
    put_number(section_, trace_->events.size());
    end_section(Section::Run);
    const auto write_text = [&](Section type, std::string_view key, std::string_view text) {
      put_text(section_, key);
      put_text(section_, text);
      end_section(type);
    };
    const Facts& facts = trace_->facts;
    for (const auto& [key, text] : facts.texts()) write_text(Section::Environment, key, text);
    for (const auto& [name, value] : facts.variables)
      write_text(Section::Environment, std::string(trace_file::kVariablePrefix) + name,
                 value.text());
    for (const auto& [key, value] : facts.notes) write_text(Section::Note, key, value.text());
    for (const std::string& warning : trace_->warnings) {
      put_text(section_, warning);
      end_section(Section::Warning);
    }
    if (trace_->ukernels) {
      put_number(section_, static_cast<uint64_t>(trace_->ukernels->calls));
      put_number(section_, static_cast<uint64_t>(to_ns(trace_->ukernels->total_ms)));
      end_section(Section::Ukernels);
    }
    if (trace_->untimed.calls > 0) {
      put_number(section_, static_cast<uint64_t>(trace_->untimed.calls));
      put_number(section_, static_cast<uint64_t>(trace_->untimed.reorder_calls));
      end_section(Section::Untimed);
    }
    for (const Process& process : trace_->processes) {
      put_optional(section_, process.pid);
      put_text(section_, process.name);
      put_optional(section_, process.rank);
      put_text(section_, process.host);
      end_section(Section::Process);
    }
    for (const Thread& thread : trace_->threads) {
      put_number(section_, thread.process);
      put_optional(section_, thread.tid);
      end_section(Section::Thread);
    }
    for (const Sample& sample : trace_->samples) {
      put_number(section_, sample.process);
      for (const int64_t value : {sample.time_ns, sample.page_faults, sample.resident_bytes,
                                  sample.user_ns, sample.system_ns, sample.throttled_ns})
        put_signed(section_, value);
      end_section(Section::Sample);
    }
    flush_block();
  }

  /// Each item's time is given from the one before it in its section.
  template <typename Item, typename Fields>
  void write_timed(Section type, const std::vector<Item>& items, int64_t Item::* time,
                   Fields fields_of) {
    for (size_t i = 0; i < items.size(); ++i) {
      put_signed(section_, items[i].*time - (section_.empty() ? 0 : items[i - 1].*time));
      for (const int64_t value : fields_of(items[i])) put_signed(section_, value);
      if ((i + 1) % kMostBlockEvents == 0 || i + 1 == items.size()) end_section(type);
    }
  }

  void write_activity(const Activity& activity) {
    const auto or_none = [](uint32_t index) { return index == kNone ? -1 : int64_t{index}; };
    for (const Pool& pool : activity.pools) {
      put_number(section_, pool.process);
      put_number(section_, static_cast<uint64_t>(pool.kind));
      put_text(section_, pool.library);
      const auto [fewest, first, last] = pool.affinity.value_or(Affinity());
      for (const int64_t count : {pool.threads, fewest, first, last})
        put_number(section_, static_cast<uint64_t>(count));
      end_section(Section::Pool);
    }
    for (const StackFrame& frame : activity.frames) {
      put_signed(section_, or_none(frame.caller));
      put_text(section_, frame.function);
      put_number(section_, frame.is_python ? 1 : 0);
      end_section(Section::Frame);
    }
    write_timed(Section::Loads, activity.loads, &PoolLoad::start_ns, [](const PoolLoad& load) {
      return std::array<int64_t, 4>{load.pool, load.end_ns - load.start_ns, load.run_ns,
                                    load.wait_ns};
    });
    write_timed(Section::Ticks, activity.ticks, &Tick::time_ns, [&](const Tick& tick) {
      return std::array<int64_t, 6>{tick.weight_ns,
                                    tick.pool,
                                    or_none(tick.thread),
                                    or_none(tick.frame),
                                    static_cast<int64_t>(tick.state),
                                    tick.met_denormals ? 1 : 0};
    });
    write_timed(Section::Clocks, activity.clocks, &ThreadClock::time_ns,
                [](const ThreadClock& clock) {
                  return std::array<int64_t, 4>{clock.thread, clock.cpu_ns, clock.sleeps,
                                                static_cast<int64_t>(clock.edge)};
                });
    write_timed(Section::Calls, activity.calls, &CallCounts::time_ns, [](const CallCounts& call) {
      return std::array<int64_t, 6>{call.thread, call.autograd_nodes, call.rows,
                                    call.length, call.longest,        call.padding};
    });
  }

  /// Definitions are numbered in order, and written just before the events that first need them.
  void write_definitions(uint32_t first, uint32_t end) {
    const Events& events = trace_->events;
    for (uint32_t i = first; i < end; ++i) {
      if (is_primitive(events.kind[i])) {
        while (descriptors_ <= events.subject[i]) write(trace_->descriptors[descriptors_++]);
      } else {
        while (labels_ <= events.subject[i]) write(trace_->labels[labels_++]);
      }
      while (buffer_sets_ <= events.buffers[i]) write(trace_->buffer_sets[buffer_sets_++]);
    }
  }

  void write(const Descriptor& descriptor) {
    put_text(section_, descriptor.text);
    put_number(section_, descriptor.refusals.size());
    for (const Refusal& refusal : descriptor.refusals) {
      put_text(section_, refusal.impl);
      put_text(section_, refusal.reason);
    }
    end_section(Section::Descriptor);
  }

  void write(const Label& label) {
    put_text(section_, label.name);
    put_text(section_, label.layer);
    put_number(section_, label.backward ? 1 : 0);
    put_text(section_, label.source);
    put_dims(section_, label.inputs.result);
    put_number(section_, label.inputs.tensors.size());
    for (const OpInput& input : label.inputs.tensors) {
      put_number(section_, static_cast<uint64_t>(input.type));
      put_number(section_, input.has_sizes ? 1 : 0);
      put_dims(section_, input.dims);
      put_dims(section_, input.strides);
    }
    put_number(section_, static_cast<uint64_t>(label.framework));
    end_section(Section::Label);
  }

  void write(const BufferSet& buffers) {
    put_number(section_, buffers.size());
    for (const Buffer& buffer : buffers) {
      put_number(section_, buffer.argument);
      put_number(section_, buffer.address);
    }
    end_section(Section::BufferSet);
  }

  void write_events(uint32_t first, uint32_t end) {
    const Events& events = trace_->events;
    const auto put_column = [&](auto value_of) {
      for (uint32_t i = first; i < end; ++i) {
        put_number(section_, static_cast<uint64_t>(value_of(i)));
      }
    };
    put_number(section_, end - first);
    put_column([&](uint32_t i) { return events.kind[i]; });
    put_column([&](uint32_t i) { return events.cache[i]; });
    put_column([&](uint32_t i) { return events.subject[i]; });
    put_column([&](uint32_t i) { return events.thread[i]; });
    put_column([&](uint32_t i) { return events.buffers[i]; });
    put_column(
        [&](uint32_t i) { return events.start_ns[i] - (i > 0 ? events.start_ns[i - 1] : 0); });
    put_column([&](uint32_t i) { return to_ns(events.duration_ms[i]); });
    for (uint32_t i = first; i < std::min<size_t>(end, events.usage.size()); ++i) {
      const Usage* usage = trace_->usage(i);
      if (usage == nullptr) continue;
      put_number(section_, i - first);
      put_signed(section_, usage->page_faults);
      put_signed(section_, usage->allocated_bytes);
    }
    end_section(Section::Events);
  }

  void end_section(Section type) {
    put_number(block_, static_cast<uint64_t>(type));
    put_text(block_, section_);
    section_.clear();
    if (block_.size() >= kFlushBytes) flush_block();
  }

  void flush_block() {
    if (block_.empty()) return;
    std::string stored(ZSTD_compressBound(block_.size()) + ZSTD_CStreamOutSize(), '\0');
    ZSTD_inBuffer input{block_.data(), block_.size(), 0};
    ZSTD_outBuffer output{stored.data(), stored.size(), 0};
    if (ZSTD_compressStream2(context_.get(), &output, &input, ZSTD_e_flush) != 0) {
      throw Error("cannot compress the trace");
    }
    stored.resize(output.pos);
    put_u32(file_, stored.size());
    put_u32(file_, block_.size());
    put_u32(file_, trace_file::checksum(stored));
    file_ += stored;
    block_.clear();
  }

  const Trace* trace_;
  std::string file_, block_, section_;
  size_t descriptors_ = 0, labels_ = 0, buffer_sets_ = 1;
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

}  // namespace

std::string encode_trace_file(const Trace& trace) { return Writer(trace).encode(); }

}  // namespace opscope
