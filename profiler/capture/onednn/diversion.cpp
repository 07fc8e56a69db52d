#include "profiler/capture/onednn/diversion.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "profiler/capture/onednn/shared_onednn.hpp"
#include "profiler/capture/onednn/user_verbosity.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

struct AddressRange {
  std::atomic<uintptr_t> begin, end;
};
std::array<AddressRange, 32> watched;
std::atomic<size_t> watched_count{0};

struct ThreadState {
  LineCatcher* catcher;
  bool flush_pending;
  /// oneDNN 2.x prints its template header in two calls.
  bool header_continues;
};
__attribute__((tls_model("initial-exec"))) thread_local ThreadState state;

/// oneDNN prints its header only ahead of some other line, so it waits here for one.
class HeldHeader {
 public:
  void hold(std::string_view text) {
    const Lock lock;
    if (text.size() <= text_.size() - size_) {
      std::ranges::copy(text, text_.begin() + size_);
      size_ += text.size();
    }
  }

  void print_with(std::string_view line) {
    const Lock lock;
    std::fwrite(text_.data(), 1, size_, stdout);
    size_ = 0;
    std::fwrite(line.data(), 1, line.size(), stdout);
  }

 private:
  struct Lock {
    Lock() { flockfile(stdout); }
    ~Lock() { funlockfile(stdout); }
  };
  std::array<char, 8192> text_{};
  size_t size_ = 0;
};
HeldHeader held_header;

size_t marker_length(std::string_view text) {
  for (const std::string_view marker : {"onednn_verbose", "dnnl_verbose", "mkldnn_verbose"}) {
    if (text.starts_with(marker)) return marker.size();
  }
  return 0;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

struct ParsedLine {
  std::string_view record;  ///< from the component or operation on
  std::string_view operation, engine, kind;
  bool is_primitive = true;
};

ParsedLine parse(std::string_view line) {
  std::string_view fields = rest(line, marker_length(line) + 1);
  if (fields.ends_with('\n')) fields.remove_suffix(1);
  if (fields.starts_with('v') && starts_with_digit(rest(fields, 1))) take_field(fields);
  while (starts_with_digit(fields)) take_field(fields);
  ParsedLine parsed{fields, take_field(fields), {}, {}};
  const std::string_view first = parsed.operation;
  if (first == "primitive" || first == "graph" || first == "common" || first == "ukernel") {
    parsed.operation = take_field(fields);
  }
  parsed.is_primitive = first == "primitive" || first == parsed.operation;
  parsed.engine = take_field(fields);
  parsed.kind = parsed.is_primitive ? take_field(fields) : first;
  return parsed;
}

void read_version(std::string_view info) {
  const size_t at = info.find("DNN v");
  const size_t old_at = info.find("DNNL v");
  if (at == std::string_view::npos && old_at == std::string_view::npos) return;
  char* end = nullptr;
  const long major =
      std::strtol(rest(info, std::min(at, old_at) + (at < old_at ? 5 : 6)).begin(), &end, 10);
  const long minor = *end == '.' ? std::strtol(end + 1, nullptr, 10) : 0;
  note_library_version(static_cast<int>(major), static_cast<int>(minor));
}

void spool_line(Recorder& recorder, const ParsedLine& parsed, int64_t end_ns, uint8_t flags) {
  using WhilePaused = Recorder::WhilePaused;
  if (LineCatcher::is_in_ukernel() && parsed.operation == "exec") return;  // the hook counts it
  const SpooledLine line = recorder.prepare_line(parsed.record, end_ns, flags);
  const bool created = parsed.is_primitive && parsed.operation.starts_with("create:") &&
                       !parsed.operation.ends_with(":dispatch") &&
                       !parsed.operation.ends_with(":check");
  if (state.catcher != nullptr &&
      (created || (parsed.is_primitive && parsed.operation == "exec"))) {
    state.catcher->line = line;
    state.catcher->needs_exec_lines =
        created &&
        needs_exec_lines(rest(parsed.record, parsed.engine.data() - parsed.record.data()));
    return;
  }
  recorder.add_line(line, parsed.operation == "info" ? WhilePaused::Keep : WhilePaused::Drop);
}

/// `line` is NUL-terminated. Returns false if it is left to the caller to print.
bool divert_line(std::string_view line, const void* caller, int64_t end_ns, bool always_flushed) {
  const ErrnoKeeper errno_keeper;
  const ParsedLine parsed = parse(line);
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return false;
  // The only filter that oneDNN gets is ours, and it leaves out no primitive.
  if (parsed.operation == "info" && parsed.engine.starts_with("filter format")) {
    state.flush_pending = always_flushed;
    return true;
  }
  spool_line(*recorder, parsed, end_ns, line.starts_with("mkldnn") ? spool::kMkldnnMarker : 0);
  const bool is_timed = parsed.operation == "exec" || parsed.operation == "create" ||
                        parsed.operation.ends_with("_hit") || parsed.operation.ends_with("_miss");
  if (is_timed && parsed.is_primitive && parsed.operation != "exec" && state.catcher == nullptr) {
    note_unhooked_creation(caller);
  }
  if (parsed.operation == "info") {
    read_version(parsed.record);
    recorder->note(spool::NoteKind::Fact, "linkage",
                   is_shared_onednn(caller) ? "shared" : "static");
    held_header.hold(line);
    state.header_continues = !line.ends_with('\n');
  } else if (user_wants(parsed.operation, parsed.kind)) {
    held_header.print_with(line);
    return true;
  }
  state.flush_pending = always_flushed || is_timed;
  return true;
}

}  // namespace

void watch_module(const Module& module) {
  if (is_watched(reinterpret_cast<const void*>(module.begin()))) return;
  const size_t slot = watched_count.fetch_add(1);
  if (slot >= watched.size()) return;
  watched[slot].begin = module.begin();
  watched[slot].end = module.end();
}

bool is_watched(const void* caller) {
  const auto address = reinterpret_cast<uintptr_t>(caller);
  const size_t count = std::min(watched_count.load(), watched.size());
  return std::any_of(watched.begin(), watched.begin() + count, [&](const AddressRange& range) {
    return address < range.end && address >= range.begin;
  });
}

bool divert_printf(const void* caller, const char* format, va_list arguments) {
  if (!is_watched(caller)) return false;
  const int64_t end_ns = now_ns();
  state.flush_pending = false;
  const bool continues_header = std::exchange(state.header_continues, false);
  if (std::string_view(format) == "%s") {
    // From 3.6 the line arrives finished.
    const char* line = va_arg(arguments, const char*);
    return line != nullptr && marker_length(line) > 0 && divert_line(line, caller, end_ns, true);
  }
  if (!continues_header && marker_length(format) == 0) return false;
  std::array<char, 16384> buffer;
  const int length = std::vsnprintf(buffer.data(), buffer.size(), format, arguments);
  if (length < 0) return false;
  const std::string_view line(buffer.data(), std::min<size_t>(length, buffer.size() - 1));
  if (!continues_header) return divert_line(line, caller, end_ns, false);
  held_header.hold(line);
  return true;
}

bool divert_puts(const void* caller, const char* text) {
  if (!is_watched(caller) || marker_length(text) == 0) return false;
  std::array<char, 1024> line;
  std::snprintf(line.data(), line.size(), "%s\n", text);
  const bool is_diverted = divert_line(line.data(), caller, now_ns(), false);
  // From 2.7 to 3.1 a GEMM prints so and does not flush, and the next flush is the program's own.
  state.flush_pending = false;
  return is_diverted;
}

bool take_pending_flush() { return std::exchange(state.flush_pending, false); }

LineCatcher::LineCatcher(Inside what) : inside(what), outer_(std::exchange(state.catcher, this)) {}
LineCatcher::~LineCatcher() { state.catcher = outer_; }

bool LineCatcher::is_in_execution() {
  return state.catcher != nullptr && state.catcher->inside == Inside::Execution;
}

bool LineCatcher::is_in_ukernel() {
  return state.catcher != nullptr && state.catcher->inside == Inside::Ukernel;
}

}  // namespace opscope::capture
