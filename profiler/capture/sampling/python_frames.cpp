#include "profiler/capture/sampling/python_frames.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <optional>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/sampling/sampling.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

/// What opscope_startup/python_frames.py says of the function that is calling us, and of its
/// caller.
struct Probe {
  uint64_t code, callers_code, code_type;
  uint64_t name, file, first_line;
  uint64_t object_size, ascii_text_offset, other_text_offset;
};

/// CPython changes these from release to release, so they are found by looking. Most count words.
struct Layout {
  Probe probe;
  size_t frame_in_state = 0;
  std::optional<size_t> frame_in_holder;  ///< 3.11 and 3.12 have a structure in between
  size_t code_in_frame = 0, caller_in_frame = 0;
  size_t name_in_code = 0, file_in_code = 0, line_byte_in_code = 0;
} layout;
std::atomic<void* (*)()> this_thread_state{nullptr};

template <size_t Count>
std::array<uint64_t, Count> words_at(uintptr_t address) {
  std::array<uint64_t, Count> words{};
  read_memory(address, words.data(), sizeof words);
  return words;
}

constexpr size_t kFrameWords = 12, kCodeWords = 24, kStateWords = 32;

uint64_t word_at(uintptr_t address, size_t index) { return words_at<1>(address + 8 * index)[0]; }
/// From 3.14 on, the low bits of a frame's pointers are flags.
uint64_t untagged(uint64_t pointer) { return pointer & ~uint64_t{7}; }

uintptr_t innermost_frame(uintptr_t state) {
  const uintptr_t first = word_at(state, layout.frame_in_state);
  return layout.frame_in_holder ? word_at(first, *layout.frame_in_holder) : first;
}

bool learn_frame(uintptr_t frame) {
  const auto words = words_at<kFrameWords>(frame);
  layout.code_in_frame =
      static_cast<size_t>(std::ranges::find(words, layout.probe.code, untagged) - words.begin());
  layout.caller_in_frame =
      static_cast<size_t>(std::ranges::find(words, layout.probe.callers_code,
                                            [](uint64_t word) {
                                              return untagged(word_at(word, layout.code_in_frame));
                                            }) -
                          words.begin());
  return std::max(layout.code_in_frame, layout.caller_in_frame) < words.size();
}

bool learn_frames(uintptr_t state) {
  for (const std::optional<size_t> in_holder : {std::optional<size_t>(), {0}, {1}}) {
    layout.frame_in_holder = in_holder;
    for (layout.frame_in_state = 0; layout.frame_in_state < kStateWords; ++layout.frame_in_state) {
      if (learn_frame(innermost_frame(state))) return true;
    }
  }
  return false;
}

uint32_t line_in(const std::array<uint64_t, kCodeWords>& code, size_t byte) {
  return static_cast<uint32_t>(code[byte / 8] >> (byte % 8 * 8));
}

bool learn_code() {
  const auto words = words_at<kCodeWords>(layout.probe.code);
  layout.name_in_code =
      static_cast<size_t>(std::ranges::find(words, layout.probe.name) - words.begin());
  layout.file_in_code =
      static_cast<size_t>(std::ranges::find(words, layout.probe.file) - words.begin());
  size_t& byte = layout.line_byte_in_code = 0;
  while (byte < sizeof words && line_in(words, byte) != layout.probe.first_line) byte += 4;
  return std::max({layout.name_in_code, layout.file_in_code, byte / 8}) < words.size();
}

using Text = std::array<char, 512>;

/// A str as UTF-8. Of one that is too long it gives the end.
std::string_view text_of(uintptr_t object, Text& text) {
  const auto [length, hash, state] = words_at<3>(object + layout.probe.object_size);
  const size_t width = state >> 2U & 7U, count = std::min<size_t>(length, text.size() / 4);
  if (width != 1 && width != 2 && width != 4) return {};
  const bool is_ascii = (state & 64U) != 0;
  Text raw{};
  read_memory(object +
                  (is_ascii ? layout.probe.ascii_text_offset : layout.probe.other_text_offset) +
                  (length - count) * width,
              raw.data(), count * width);
  char* end = text.data();
  for (size_t i = 0; i < count; ++i) {
    uint32_t point = 0;
    std::memcpy(&point, &raw[i * width], width);
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *end++ = static_cast<char>((more > 0 ? 0xFF80 >> more : 0) | point >> (6 * more));
    for (int rest = more; rest-- > 0;)
      *end++ = static_cast<char>(0x80 | (point >> (6 * rest) & 0x3F));
  }
  return {text.data(), static_cast<size_t>(end - text.data())};
}

/// "encode (tokenizer.py:88)"; 0 for one of our own wrappers.
uint64_t name_function(uintptr_t name_object, uintptr_t file_object, uint32_t line,
                       SpoolWriter& writer) {
  Text name_text, file_text, whole;
  const std::string_view name = text_of(name_object, name_text);
  std::string_view file = text_of(file_object, file_text);
  if (name.empty() || file.find("/opscope_startup/") != std::string_view::npos) return 0;
  constexpr std::string_view kPackages = "-packages/";
  const size_t packages = file.rfind(kPackages);
  file = rest(
      file, packages != std::string_view::npos ? packages + kPackages.size() : file.rfind('/') + 1);
  std::snprintf(whole.data(), whole.size(), "%.*s (%.*s:%u)", static_cast<int>(name.size()),
                name.data(), static_cast<int>(file.size()), file.data(), line);
  return writer.intern(whole.data());
}

}  // namespace

size_t read_memory(uintptr_t address, void* into, size_t size) {
  // The kernel stops at the first piece that it cannot read whole, so no piece spans two pages.
  constexpr uintptr_t kPage = 4096;
  std::array<iovec, 5> pieces{};
  size_t count = 0;
  const iovec own{into, size};
  for (; size > 0 && count < pieces.size(); ++count) {
    const size_t length = std::min(size, kPage - address % kPage);
    pieces[count] = {reinterpret_cast<void*>(address), length};
    address += length;
    size -= length;
  }
  static std::atomic<bool> is_forbidden{false};
  const long read =
      is_forbidden ? 0 : syscall(SYS_process_vm_readv, getpid(), &own, 1, pieces.data(), count, 0);
  if (read < 0 && errno != EFAULT) is_forbidden = true;
  return static_cast<size_t>(std::max(read, 0L));
}

uintptr_t own_python_state() {
  const auto state = this_thread_state.load();
  return state != nullptr ? reinterpret_cast<uintptr_t>(state()) : 0;
}

size_t python_stack(uintptr_t state, PythonNames& names, SpoolWriter& writer, uint64_t* functions) {
  size_t count = 0;
  uintptr_t frame = state != 0 ? innermost_frame(state) : 0;
  for (size_t depth = 0; frame != 0 && depth < 2 * kMostPythonFrames && count < kMostPythonFrames;
       ++depth) {
    const auto words = words_at<kFrameWords>(frame);
    frame = words[layout.caller_in_frame];
    const uintptr_t address = untagged(words[layout.code_in_frame]);
    const auto code = words_at<kCodeWords>(address);
    if (code[layout.probe.object_size / 8 - 1] != layout.probe.code_type) continue;
    const uint64_t name = code[layout.name_in_code], file = code[layout.file_in_code];
    const uint32_t line = line_in(code, layout.line_byte_in_code);
    const uint64_t key = ((address * 31 + name) * 31 + file) * 31 + line;
    PythonNames::Known& known = names.known[address / 16 % 509];
    if (known.key != key) known = {key, name_function(name, file, line, writer)};
    if (known.text != 0) functions[count++] = known.text;
  }
  return count;
}

OPSCOPE_EXPORT void opscope_capture_learn_python(const Probe* probe, const char* name) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr || this_thread_state != nullptr) return;
  const ErrnoKeeper errno_keeper;
  constexpr const char* kThisState = "PyGILState_GetThisThreadState";
  auto* state = Module::defining(kThisState).find<void*()>(kThisState);
  layout.probe = *probe;
  Text text;
  if (state != nullptr && learn_frames(reinterpret_cast<uintptr_t>(state())) && learn_code() &&
      text_of(probe->name, text) == name) {
    this_thread_state = state;
  } else {
    recorder->note(
        spool::NoteKind::Warning, "",
        "--stacks: this Python's frames cannot be read, so the stacks have only native functions");
  }
  sampling_is_due = true;
  sample_from_now_on();
}

}  // namespace opscope::capture
