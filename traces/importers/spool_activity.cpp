#include "traces/importers/spool_activity.hpp"

#include <fstream>
#include <numeric>
#include <set>
#include <utility>

#include "traces/frameworks/thread_pools.hpp"
#include "traces/importers/spool_chunks.hpp"
#include "traces/importers/spool_records.hpp"
#include "traces/importers/spool_samples.hpp"
#include "traces/importers/unwinder.hpp"

namespace opscope::spool {
namespace {

using CodeAddress = std::pair<ObjectFile*, uint64_t>;

/// The instruction that a loop runs while it waits. An interrupt nearly always comes just after it.
bool is_at_pause(const NativeCode::Place& place) {
  constexpr std::string_view kPause = "\xF3\x90";
  return place.file->bytes_at(place.address - kPause.size()).starts_with(kPause) ||
         place.file->bytes_at(place.address).starts_with(kPause);
}

bool is_waiting_at(const CodeAddress& code, const std::set<CodeAddress>& pauses) {
  constexpr uint64_t kLoopBytes = 64;
  const auto [file, address] = code;
  const auto near = pauses.lower_bound({file, address - std::min(address, kLoopBytes)});
  return (near != pauses.end() && *near <= CodeAddress(file, address + kLoopBytes)) ||
         is_scheduler(file->name()) ||
         (has_waiting_functions(file->name()) && is_waiting_function(file->function_at(address)));
}

/// When a process was in a call of one framework's models.
class CallTimes {
 public:
  CallTimes(const Trace& trace, uint32_t process, Framework framework) {
    for (uint32_t event = 0; event < trace.events.size(); ++event) {
      if (trace.events.kind[event] == EventKind::Call && trace.process_of(event) == process &&
          trace.label(event).framework == framework)
        until_ns_[trace.events.start_ns[event]] = trace.events.end_ns(event);
    }
    int64_t latest_ns = 0;
    for (auto& [start_ns, end_ns] : until_ns_) latest_ns = end_ns = std::max(end_ns, latest_ns);
  }

  bool is_between_calls(int64_t time_ns) const {
    const auto later = until_ns_.upper_bound(time_ns);
    return later != until_ns_.begin() && std::prev(later)->second < time_ns;
  }

 private:
  std::map<int64_t, int64_t> until_ns_;
};

void widen(std::optional<Affinity>& affinity, const ThreadSampleRecord& sample) {
  if (sample.cpus == 0) return;
  const Affinity own{sample.cpus, sample.first_cpu, sample.last_cpu},
      known = affinity.value_or(own);
  affinity = {std::min(known.fewest, own.fewest), std::min(known.first, own.first),
              std::max(known.last, own.last)};
}

class ActivityReader {
 public:
  ActivityReader(Trace& trace, int64_t from_ns, int64_t until_ns)
      : trace_(trace), from_ns_(from_ns), until_ns_(until_ns) {}

  /// A text, a module, or a thread's start or end. All of these come before the first tick.
  void read_definition(uint32_t process, std::string_view record);
  /// Once, between the definitions and the ticks.
  void find_pools(uint32_t process, const KnownThreads& known);
  void read_tick(uint32_t process, std::string_view record);
  void read_loads(const std::vector<std::filesystem::path>& files,
                  const ProcessesByStart& processes);
  /// Needs the trace's events, in any order.
  void find_spinning();

 private:
  struct Life {
    ThreadStartRecord start{};
    std::optional<ThreadEndRecord> end;
    uint32_t pool = 0, thread = kNone, blocked_frame = kNone;
    ThreadSampleRecord last_sample{};
  };
  struct Image {
    NativeCode code;
    std::unique_ptr<Unwinder> unwinder;
    std::map<int64_t, std::map<int64_t, Life>> lives;  ///< by tid and start, since tids come back
    std::unordered_map<uint64_t, std::string> functions;  ///< by address

    Life* life_at(int64_t tid, int64_t time_ns);
    const std::string& function_at(uint64_t address);
  };

  uint32_t frame(uint32_t caller, const std::string& function, bool is_python);
  uint32_t read_stack(Image& image, std::string_view record);
  void add_load(Life& life, const ThreadSampleRecord& sample);

  Trace& trace_;
  Texts texts_;
  int64_t from_ns_, until_ns_;
  std::map<std::string, ObjectFile> files_;
  std::map<uint32_t, Image> images_;  ///< by process
  std::map<std::pair<uint32_t, std::string>, uint32_t> frames_;
  std::map<std::tuple<int64_t, int64_t, uint32_t>, PoolLoad> loads_;
  std::vector<NativeCode::Place> places_;  ///< of each tick
};

ActivityReader::Life* ActivityReader::Image::life_at(int64_t tid, int64_t time_ns) {
  const auto found = lives.find(tid);
  if (found == lives.end()) return nullptr;
  const auto later = found->second.upper_bound(time_ns);
  return later != found->second.begin() ? &std::prev(later)->second : nullptr;
}

const std::string& ActivityReader::Image::function_at(uint64_t address) {
  const auto [entry, is_new] = functions.try_emplace(address, "(generated code)");
  if (const auto [file, own_address] = code.place_of(address); is_new && file != nullptr) {
    const std::string name = file->function_at(own_address);
    entry->second = name + (name.empty() ? "(" : " (") + file->name() + ")";
  }
  return entry->second;
}

void ActivityReader::read_definition(uint32_t process, std::string_view record) {
  Image& image = images_[process];
  const RecordType type = as<RecordHeader>(record).type;
  if (type == RecordType::Text) {
    read_text(record, texts_);
  } else if (type == RecordType::Module) {
    const auto module = as<ModuleRecord>(record);
    const std::string& path = texts_[module.path];
    image.code.add(module, files_.try_emplace(path, path).first->second);
  } else if (type == RecordType::ThreadStart) {
    const auto start = as<ThreadStartRecord>(record);
    if (start.time_ns <= until_ns_) image.lives[start.tid][start.time_ns].start = start;
  } else if (const auto end = as<ThreadEndRecord>(record); end.time_ns <= until_ns_) {
    if (Life* life = image.life_at(end.tid, end.time_ns)) life->end = end;
  }
}

void ActivityReader::find_pools(uint32_t process, const KnownThreads& known) {
  Image& image = images_[process];
  Activity& activity = trace_.activity;
  std::map<std::pair<PoolKind, std::string>, uint32_t> pools;
  std::multimap<int64_t, std::pair<uint32_t, int>> changes;
  for (auto& [tid, lives] : image.lives) {
    for (auto& [start_ns, life] : lives) {
      if (life.end && life.end->time_ns < from_ns_) continue;
      const ObjectFile* file = image.code.place_of(life.start.function).file;
      // Every std::thread starts there, and its object's class tells whose it is.
      const bool is_std_thread = file != nullptr && file->name().starts_with("libstdc++");
      if (const ObjectFile* owner = image.code.place_of(life.start.argument_word).file;
          owner != nullptr && is_std_thread)
        file = owner;
      const std::string library = file != nullptr ? file->name() : "";
      const PoolKind kind = life.start.function == 0 ? PoolKind::Main
                            : is_std_thread          ? pool_kind_of_std_thread(library)
                                                     : pool_kind_of(library);
      const auto [pool, is_new] = pools.try_emplace({kind, library}, activity.pools.size());
      if (is_new) activity.pools.push_back({process, kind, library});
      life.pool = pool->second;
      changes.insert({start_ns, {life.pool, 1}});
      if (life.end) changes.insert({life.end->time_ns, {life.pool, -1}});
      const auto thread = known.find(static_cast<int32_t>(tid));
      if (thread == known.end()) continue;
      life.thread = thread->second;
      if (kind != PoolKind::Main && start_ns >= from_ns_)
        activity.clocks.push_back({life.thread, start_ns, 0, 0, ThreadClock::Edge::Start});
      if (life.end)
        activity.clocks.push_back({life.thread, life.end->time_ns, life.end->cpu_ns,
                                   life.end->sleeps, ThreadClock::Edge::End});
    }
    std::erase_if(lives, [&](const auto& entry) {
      return entry.second.end && entry.second.end->time_ns < from_ns_;
    });
  }
  std::map<uint32_t, int64_t> alive;
  for (const auto& [time_ns, change] : changes) {
    int64_t& most = activity.pools[change.first].threads;
    most = std::max(most, alive[change.first] += change.second);
  }
}

uint32_t ActivityReader::frame(uint32_t caller, const std::string& function, bool is_python) {
  std::vector<StackFrame>& frames = trace_.activity.frames;
  // Functions that have no symbols cannot be told apart.
  if (!is_python && caller != kNone && frames[caller].function == function) return caller;
  const auto [entry, is_new] = frames_.try_emplace({caller, function}, frames.size());
  if (is_new) frames.push_back({caller, function, is_python});
  return entry->second;
}

/// Python's functions, and then the native ones that the innermost of those has called.
uint32_t ActivityReader::read_stack(Image& image, std::string_view record) {
  const auto tick = as<TickRecord>(record);
  std::string_view rest = trailer<TickRecord>(record);
  const size_t python_frames = std::min<size_t>(tick.header.count, rest.size() / sizeof(uint64_t));
  uint32_t innermost = kNone;
  for (size_t i = python_frames; i-- > 0;)
    innermost = frame(innermost, texts_[as<uint64_t>(rest.substr(i * sizeof(uint64_t)))], true);
  rest.remove_prefix(python_frames * sizeof(uint64_t));
  if (rest.empty()) return innermost;
  if (!image.unwinder) image.unwinder = std::make_unique<Unwinder>(image.code);
  auto addresses =
      image.unwinder->unwind(tick.address, as<Registers>(rest), trailer<Registers>(rest));
  auto end = std::ranges::find_if(addresses, [&](uint64_t address) {
    return python_frames > 0 && runs_python_frames(image.function_at(address));
  });
  // On its way to an extension, the interpreter goes through functions that say nothing.
  const auto is_interpreter = [&](uint64_t address) {
    const ObjectFile* file = image.code.place_of(address).file;
    return file != nullptr && pool_kind_of(file->name()) == PoolKind::Python;
  };
  while (python_frames > 0 && end != addresses.begin() && is_interpreter(end[-1])) --end;
  while (end != addresses.begin()) innermost = frame(innermost, image.function_at(*--end), false);
  return innermost;
}

void ActivityReader::read_tick(uint32_t process, std::string_view record) {
  const auto tick = as<TickRecord>(record);
  Image& image = images_[process];
  Life* life = image.life_at(tick.tid, tick.time_ns);
  if (life == nullptr || tick.time_ns > until_ns_) return;
  const uint8_t flags = tick.header.detail;
  const bool is_blocked = (flags & kBlocked) != 0;
  if (is_blocked && (flags & kStillBlocked) == 0) life->blocked_frame = read_stack(image, record);
  if (tick.time_ns < from_ns_) return;
  trace_.activity.ticks.push_back(
      {tick.time_ns, int64_t{tick.weight_us} * 1000, life->pool, life->thread,
       is_blocked ? life->blocked_frame : read_stack(image, record),
       is_blocked ? ThreadState::Blocked : ThreadState::Working, (flags & kMetDenormals) != 0});
  places_.push_back(image.code.place_of(tick.address));
}

void ActivityReader::find_spinning() {
  std::map<CodeAddress, bool> waits;
  for (const auto& [file, address] : places_) {
    if (file != nullptr) waits[{file, address}] = false;
  }
  std::set<CodeAddress> pauses;
  for (const auto& [code, is_waiting] : waits) {
    if (is_at_pause({code.first, code.second})) pauses.insert(code);
  }
  for (auto& [code, is_waiting] : waits) is_waiting = is_waiting_at(code, pauses);

  std::map<uint32_t, CallTimes> calls;  // by pool
  for (size_t i = 0; i < places_.size(); ++i) {
    Tick& tick = trace_.activity.ticks[i];
    if (tick.state != ThreadState::Working) continue;
    const Pool& pool = trace_.activity.pools[tick.pool];
    const Framework user = sole_user_of(pool.kind);
    if (waits[{places_[i].file, places_[i].address}] ||
        (user != Framework::Other && calls.try_emplace(tick.pool, trace_, pool.process, user)
                                         .first->second.is_between_calls(tick.time_ns)))
      tick.state = ThreadState::Spinning;
  }
}

void ActivityReader::add_load(Life& life, const ThreadSampleRecord& sample) {
  const ThreadSampleRecord last = std::exchange(life.last_sample, sample);
  // The counts of a thread that was not seen before reach back to its start.
  const int64_t start_ns =
      last.time_ns == 0 ? life.start.time_ns : std::max(sample.previous_ns, last.time_ns);
  if (sample.time_ns <= start_ns || sample.time_ns < from_ns_) return;
  PoolLoad& load = loads_
                       .try_emplace({start_ns, sample.time_ns, life.pool},
                                    PoolLoad{life.pool, start_ns, sample.time_ns})
                       .first->second;
  // A first count also holds what the thread did before an exec.
  const int64_t most_ns = last.time_ns == 0 ? sample.time_ns - start_ns : INT64_MAX;
  const int64_t run_ns = std::clamp<int64_t>(sample.run_ns - last.run_ns, 0, most_ns);
  load.run_ns += run_ns;
  load.wait_ns += std::clamp<int64_t>(sample.wait_ns - last.wait_ns, 0, most_ns - run_ns);
}

void ActivityReader::read_loads(const std::vector<std::filesystem::path>& files,
                                const ProcessesByStart& processes) {
  // Libraries try out other CPUs as they start, and OpenVINO pins a caller only during its call. So
  // a thread's affinity is the one that it ran on most, in the later half of the events.
  const std::vector<int64_t>& starts = trace_.events.start_ns;
  const auto [first_ns, last_ns] =
      starts.empty() ? std::ranges::minmax_result<int64_t>{} : std::ranges::minmax(starts);
  using Cpus = std::tuple<int16_t, int16_t, int16_t>;
  std::map<const Life*, std::map<Cpus, int64_t>> run_ns;
  for (const auto& path : files) {
    std::ifstream file(path, std::ios::binary);
    for (ThreadSampleRecord sample{}; file.read(reinterpret_cast<char*>(&sample), sizeof sample);) {
      const auto process = process_at(processes, sample.pid, sample.time_ns);
      Life* life = process && sample.time_ns <= until_ns_
                       ? images_[*process].life_at(sample.tid, sample.time_ns)
                       : nullptr;
      if (life == nullptr) continue;
      if (sample.cpus > 0 && sample.time_ns >= std::midpoint(first_ns, last_ns) &&
          sample.time_ns <= last_ns)
        run_ns[life][{sample.cpus, sample.first_cpu, sample.last_cpu}] +=
            sample.run_ns - life->last_sample.run_ns;
      add_load(*life, sample);
    }
  }
  for (auto& [process, image] : images_) {
    for (auto& [tid, lives] : image.lives) {
      for (auto& [start_ns, life] : lives) {
        ThreadSampleRecord usual = life.last_sample;
        if (const auto& own = run_ns[&life]; !own.empty())
          std::tie(usual.cpus, usual.first_cpu, usual.last_cpu) =
              std::ranges::max_element(own, {}, &std::pair<const Cpus, int64_t>::second)->first;
        widen(trace_.activity.pools[life.pool].affinity, usual);
        if (life.end && life.end->wait_ns >= 0)
          add_load(life, {.time_ns = life.end->time_ns,
                          .run_ns = life.end->cpu_ns,
                          .wait_ns = life.end->wait_ns});
      }
    }
  }
  for (const auto& [key, load] : loads_) trace_.activity.loads.push_back(load);
}

}  // namespace

void add_activity(Trace& trace, const std::filesystem::path& folder, RecordedImages images,
                  int64_t from_ns, int64_t until_ns) {
  const auto files = files_in(folder, ".spool");
  const bool takes_any_process = images.empty();
  ActivityReader reader(trace, from_ns, until_ns);
  const auto read_all = [&](bool are_ticks) {
    for_each_chunk(files, kSamplingMagic, [&](const ChunkHeader& header, std::string_view rest) {
      if (takes_any_process && !images.contains(header.image))
        images[header.image] = {
            trace.add_process({header.pid, std::string(until_nul(header.name))})};
      const auto image = images.find(header.image);
      for (std::string_view record; !(record = take_record(rest)).empty();) {
        const RecordType type = as<RecordHeader>(record).type;
        // A child may use a text that its parent defined.
        if ((type == RecordType::Tick) != are_ticks ||
            (image == images.end() && type != RecordType::Text))
          continue;
        const uint32_t process = image != images.end() ? image->second.process : kNone;
        are_ticks ? reader.read_tick(process, record) : reader.read_definition(process, record);
      }
    });
  };
  read_all(false);
  ProcessesByStart processes;
  for (const auto& [id, image] : images) {
    reader.find_pools(image.process, image.threads);
    processes[*trace.processes[image.process].pid][static_cast<int64_t>(id)] = image.process;
  }
  read_all(true);
  reader.find_spinning();
  reader.read_loads(files_in(folder, kThreadsExtension), processes);
}

void add_counts(Activity& activity, uint32_t thread, std::string_view record, int64_t from_ns) {
  const auto clock = as<ClockRecord>(record);
  const auto call = as<CallCountsRecord>(record);
  if (clock.time_ns < from_ns) return;
  if (clock.header.type == RecordType::Clock) {
    activity.clocks.push_back({thread, clock.time_ns, clock.cpu_ns, clock.sleeps});
  } else {
    activity.calls.push_back({thread, call.time_ns, call.autograd_nodes, call.rows, call.length,
                              call.longest, call.padding});
  }
}

}  // namespace opscope::spool
