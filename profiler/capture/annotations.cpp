// What the public C header and the Python module call. The header goes through the table, and
// Python finds the exported names.

#include "profiler/capture/annotations.hpp"

#include "profiler/capture/input_list.hpp"
#include "profiler/capture/padding.hpp"
#include "profiler/capture/pytorch/callbacks.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using spool::SpanKind;

// Their addresses tell the program's spans from modules and from PyTorch's.
constexpr char kProgramKey = 0;
constexpr char kModuleKey = 0;
constexpr char kCallKey = 0;
constexpr char kPartKey = 0;

/// Of the call that is open. Until its end, it has the number of the call's first autograd node.
__attribute__((tls_model("initial-exec"))) thread_local spool::CallCountsRecord call_counts{};

std::string_view or_unnamed(const char* name) {
  return name != nullptr && *name != '\0' ? name : "(unnamed)";
}

}  // namespace

OPSCOPE_EXPORT void opscope_capture_op_begin(const char* name, const char* layer) {
  if (Recorder* recorder = Recorder::current()) {
    recorder->begin(SpanKind::Op, or_unnamed(name), &kProgramKey,
                    layer != nullptr ? recorder->intern(whole_characters(layer, kLongestName)) : 0);
  }
}

OPSCOPE_EXPORT void opscope_capture_range_begin(const char* name) {
  if (Recorder* recorder = Recorder::current()) {
    recorder->begin(SpanKind::Range, or_unnamed(name), &kProgramKey);
  }
}

OPSCOPE_EXPORT void opscope_capture_step_begin() {
  if (Recorder* recorder = Recorder::current())
    recorder->begin(SpanKind::Step, "step", &kProgramKey);
}

OPSCOPE_EXPORT void opscope_capture_end() {
  if (Recorder* recorder = Recorder::current()) recorder->end(&kProgramKey);
}

OPSCOPE_EXPORT void opscope_capture_step() {
  if (Recorder* recorder = Recorder::current()) recorder->mark_step();
}

OPSCOPE_EXPORT void opscope_capture_pause() { Recorder::set_paused(true); }

OPSCOPE_EXPORT void opscope_capture_resume() { Recorder::set_paused(false); }

OPSCOPE_EXPORT void opscope_capture_note(const char* key, const char* value) {
  Recorder* recorder = Recorder::current();
  if (recorder != nullptr && key != nullptr && value != nullptr) {
    recorder->note(spool::NoteKind::UserNote, key, value);
  }
}

/// For opscope's own runner and start-up hooks, whose facts the analyses rely on.
OPSCOPE_EXPORT void opscope_capture_fact(const char* key, const char* value) {
  if (Recorder* recorder = Recorder::current()) recorder->note(spool::NoteKind::Fact, key, value);
}

OPSCOPE_EXPORT void opscope_capture_warn(const char* text) {
  if (Recorder* recorder = Recorder::current()) recorder->note(spool::NoteKind::Warning, "", text);
}

OPSCOPE_EXPORT void opscope_capture_graph_owner(const char* graph, const char* owner) {
  if (Recorder* recorder = Recorder::current())
    recorder->note(spool::NoteKind::GraphOwner, graph, owner);
}

OPSCOPE_EXPORT int opscope_capture_wants_layers() {
  return control() != nullptr && recording_options().with_layers ? 1 : 0;
}

OPSCOPE_EXPORT void opscope_capture_surroundings() {
  if (Recorder* recorder = Recorder::current()) recorder->note_surroundings();
}

OPSCOPE_EXPORT int opscope_capture_is_over() {
  return control() == nullptr || window() == spool::Window::Past ? 1 : 0;
}

/// The counts are those of a text model's input, and 0 for any other.
OPSCOPE_EXPORT void opscope_capture_call_begin(const char* model, int framework, int sequences,
                                               int tokens) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;
  InputList inputs;
  if (tokens > 0) inputs.add(DataType::Unknown, std::array<int64_t, 2>{sequences, tokens});
  recorder->begin(SpanKind::Call, or_unnamed(model), &kCallKey, 0,
                  {framework_numbered(static_cast<uint64_t>(framework)), inputs.bytes()});
  call_counts = {.autograd_nodes = next_autograd_node()};
}

/// For the call that has just begun, if its input is no text.
OPSCOPE_EXPORT void opscope_capture_count_batch(int rows) { call_counts.rows = std::max(rows, 0); }

/// For the call that has just begun. Only the counts are kept.
OPSCOPE_EXPORT void opscope_capture_count_padding(const char* tokens, int element_size, int rows,
                                                  int length, int is_mask) {
  if (rows <= 0 || length <= 0) return;
  const Padding padding =
      count_padding({tokens, static_cast<size_t>(element_size), rows, length}, is_mask != 0);
  call_counts = {.autograd_nodes = call_counts.autograd_nodes,
                 .rows = rows,
                 .length = length,
                 .longest = padding.longest_row,
                 .padding = padding.tokens};
}

/// For a call that a hook in the framework itself has begun and ended.
OPSCOPE_EXPORT void opscope_capture_keep_token_counts() {
  spool::CallCountsRecord tokens = call_counts;
  tokens.autograd_nodes = 0;
  call_counts = {.autograd_nodes = call_counts.autograd_nodes};
  if (Recorder* recorder = tokens.rows > 0 ? Recorder::current() : nullptr)
    recorder->add_call_counts(tokens);
}

OPSCOPE_EXPORT int opscope_capture_has_called() { return Recorder::has_called_a_model() ? 1 : 0; }

OPSCOPE_EXPORT void opscope_capture_part_begin(const char* name) {
  if (Recorder* recorder = Recorder::current())
    recorder->begin(SpanKind::RequestPart, name, &kPartKey);
}

OPSCOPE_EXPORT void opscope_capture_part_end() {
  if (Recorder* recorder = Recorder::current()) recorder->end(&kPartKey);
}

OPSCOPE_EXPORT void opscope_capture_call_end() {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return;
  call_counts.autograd_nodes =
      next_autograd_node() - static_cast<uint32_t>(call_counts.autograd_nodes);
  if (call_counts.autograd_nodes > 0 || call_counts.rows > 0)
    recorder->add_call_counts(call_counts);
  call_counts = {.autograd_nodes = next_autograd_node()};
  recorder->end(&kCallKey);
}

/// The autograd nodes made between a module's begin and end tie its backward pass to it.
OPSCOPE_EXPORT void opscope_capture_module_begin(const char* path) {
  if (Recorder* recorder = Recorder::current()) {
    recorder->begin(SpanKind::Module, or_unnamed(path), &kModuleKey,
                    uint64_t{next_autograd_node()} << 32U);
  }
}

OPSCOPE_EXPORT void opscope_capture_module_end() {
  if (Recorder* recorder = Recorder::current()) recorder->end(&kModuleKey, next_autograd_node());
}

const opscope_api* annotation_api() {
  static constexpr opscope_api kTable{
      sizeof(opscope_api),        opscope_capture_op_begin, opscope_capture_range_begin,
      opscope_capture_step_begin, opscope_capture_end,      opscope_capture_step,
      opscope_capture_pause,      opscope_capture_resume,   opscope_capture_note};
  return control() != nullptr ? &kTable : nullptr;
}

}  // namespace opscope::capture
