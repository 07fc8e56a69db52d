// PaddlePaddle's ops and its predictor's runs. It wraps each op in a phi::RecordEvent, whether or
// not its profiler is on, so the recorder stands in for that class's exported members. A release
// that changes their arguments changes their symbols too, and so never reaches these hooks.

#include <pthread.h>

#include <atomic>
#include <cstdio>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/support.hpp"

#define OPSCOPE_EVENT_FROM_TEXT "_ZN3phi11RecordEventC1EPKcNS_15TracerEventTypeEjNS_9EventRoleE"
#define OPSCOPE_EVENT_FROM_STRING                                                         \
  "_ZN3phi11RecordEventC1ERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_15Tra" \
  "cerEventTypeEjNS_9EventRoleE"
#define OPSCOPE_EVENT_END "_ZN3phi11RecordEvent3EndEv"
#define OPSCOPE_RUN "_ZN12paddle_infer9Predictor3RunEv"
#define OPSCOPE_RUN_ON_TENSORS \
  "_ZN12paddle_infer9Predictor3RunERKSt6vectorIN6paddle6TensorESaIS3_EEPS5_"

namespace opscope::capture::paddle {
namespace {

using spool::SpanKind;

/// The start of libstdc++'s std::string, as "cxx11" in a symbol promises.
struct ForeignString {
  const char* data;
  size_t size;
};

constexpr char kRunKey = 0;

Recorder* paddle_recorder() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  Recorder* recorder = Recorder::current();
  if (recorder != nullptr)
    pthread_once(&once, [] { Recorder::current()->note(Framework::Paddle); });
  return recorder;
}

/// Before 3.0 an op holds a second event, in another role, for its instance.
bool is_op(int type, int role) {
  constexpr int kOperatorType = 0, kOrdinaryRole = 0;
  return type == kOperatorType && role == kOrdinaryRole;
}

void begin_op(const void* event, std::string_view name) {
  if (Recorder* recorder = paddle_recorder())
    recorder->begin(SpanKind::Op, name, event, 0, {Framework::Paddle});
}

/// From 1, in the order of their first runs. Any beyond the table share the last number.
size_t number_of(const void* predictor) {
  static std::array<std::atomic<const void*>, 64> known;
  for (size_t i = 0; i < known.size(); ++i) {
    const void* found = nullptr;
    if (known[i].compare_exchange_strong(found, predictor) || found == predictor) return i + 1;
  }
  return known.size();
}

template <typename Run>
bool record_run(const void* predictor, Run run) {
  Recorder* recorder = paddle_recorder();
  if (recorder == nullptr) return run();
  std::array<char, 32> name{"predictor"};
  if (const size_t number = number_of(predictor); number > 1)
    std::snprintf(name.data(), name.size(), "predictor#%zu", number);
  recorder->abandon(&kRunKey);
  recorder->begin(SpanKind::Call, name.data(), &kRunKey, 0, {Framework::Paddle});
  const bool has_run = run();
  recorder->end(&kRunKey);
  return has_run;
}

}  // namespace

OPSCOPE_EXPORT void hook_event_from_text(void* event, const char* name, int type, uint32_t level,
                                         int role) __asm__(OPSCOPE_EVENT_FROM_TEXT);
void hook_event_from_text(void* event, const char* name, int type, uint32_t level, int role) {
  static Next<void(void*, const char*, int, uint32_t, int)> next(OPSCOPE_EVENT_FROM_TEXT);
  next.get()(event, name, type, level, role);
  if (is_op(type, role) && name != nullptr) begin_op(event, name);
}

OPSCOPE_EXPORT void hook_event_from_string(void* event, const ForeignString& name, int type,
                                           uint32_t level,
                                           int role) __asm__(OPSCOPE_EVENT_FROM_STRING);
void hook_event_from_string(void* event, const ForeignString& name, int type, uint32_t level,
                            int role) {
  static Next<void(void*, const ForeignString&, int, uint32_t, int)> next(
      OPSCOPE_EVENT_FROM_STRING);
  next.get()(event, name, type, level, role);
  if (is_op(type, role)) begin_op(event, {name.data, name.size});
}

/// The destructor calls this too.
OPSCOPE_EXPORT void hook_event_end(void* event) __asm__(OPSCOPE_EVENT_END);
void hook_event_end(void* event) {
  static Next<void(void*)> next(OPSCOPE_EVENT_END);
  if (Recorder* recorder = Recorder::if_started()) recorder->end(event);
  next.get()(event);
}

OPSCOPE_EXPORT bool hook_run(void* predictor) __asm__(OPSCOPE_RUN);
bool hook_run(void* predictor) {
  static Next<bool(void*)> next(OPSCOPE_RUN);
  return record_run(predictor, [&] { return next.get()(predictor); });
}

OPSCOPE_EXPORT bool hook_run_on_tensors(void* predictor, const void* inputs,
                                        void* outputs) __asm__(OPSCOPE_RUN_ON_TENSORS);
bool hook_run_on_tensors(void* predictor, const void* inputs, void* outputs) {
  static Next<bool(void*, const void*, void*)> next(OPSCOPE_RUN_ON_TENSORS);
  return record_run(predictor, [&] { return next.get()(predictor, inputs, outputs); });
}

}  // namespace opscope::capture::paddle
