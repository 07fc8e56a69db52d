// TensorFlow's ops and function calls. It has no callbacks, so the recorder stands in for two of
// its exported functions, and reads its objects only through others.

#include <dlfcn.h>
#include <pthread.h>

#include <utility>

#include "profiler/capture/modules.hpp"
#include "profiler/capture/recorder.hpp"
#include "profiler/capture/support.hpp"
#include "profiler/capture/tensorflow/trace_string.hpp"

#define OPSCOPE_DEVICE_COMPUTE \
  "_ZN10tensorflow16ThreadPoolDevice7ComputeEPNS_8OpKernelEPNS_15OpKernelContextE"

namespace opscope::capture::tensorflow {
namespace {

using spool::NoteKind;
using spool::SpanKind;

constinit Next<void(void*, void*, void*)> next_compute(OPSCOPE_DEVICE_COMPUTE);
constinit Next<void(void*, void**, int*, void*)> next_execute("TFE_Execute");

__attribute__((tls_model("initial-exec"))) thread_local bool in_eager_op = false;

void (*operator_delete)(void*) = nullptr;

/// libstdc++'s std::string, as "cxx11" in a symbol promises. The destructor also makes a function
/// return it through a hidden pointer, as the real one is.
struct ForeignString {
  ForeignString(const ForeignString&) = delete;
  ForeignString& operator=(const ForeignString&) = delete;
  ~ForeignString() {
    if (data != local.data()) operator_delete(data);
  }

  char* data;
  size_t size;
  std::array<char, 16> local;
};

/// Null if ops cannot be named.
ForeignString (*trace_string)(const void* kernel, const void* context, bool with_shapes) = nullptr;

/// Searches as the loader did for the library, since a program may bring its own allocator.
void* find_as_seen_by(const Module& library, const char* symbol) {
  void* address = dlsym(RTLD_DEFAULT, symbol);
  if (address == nullptr) {
    if (void* handle = dlopen(library.path(), RTLD_LAZY | RTLD_NOLOAD)) {
      address = dlsym(handle, symbol);
      dlclose(handle);
    }
  }
  dlerror();
  return address;
}

void find_op_functions() {
  const Module library = Module::containing(reinterpret_cast<const void*>(next_compute.get()));
  operator_delete = reinterpret_cast<void (*)(void*)>(find_as_seen_by(library, "_ZdlPv"));
  if (operator_delete != nullptr) {
    trace_string = library.find<ForeignString(const void*, const void*, bool)>(
        "_ZNK10tensorflow8OpKernel11TraceStringB5cxx11ERKNS_15OpKernelContextEb");
  }
  Recorder* recorder = Recorder::current();
  recorder->note(Framework::TensorFlow);
  if (trace_string == nullptr) {
    recorder->note(NoteKind::Warning, "",
                   "this TensorFlow does not describe its ops as opscope expects, so the trace has "
                   "primitives but no op names. TensorFlow 2.19 is known to work");
  }
}

/// These only hand a tensor on, and would outnumber the ops that do the work.
bool is_plumbing(std::string_view type) {
  return type == "_Arg" || type == "_Retval" || type == "ReadVariableOp" || type == "_EagerConst";
}

/// Returns whether a span was opened.
bool begin_op(Recorder& recorder, const void* kernel, const void* context) {
  const ErrnoKeeper errno_keeper;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_op_functions);
  if (trace_string == nullptr) return false;

  const ForeignString text = trace_string(kernel, context, recording_options().with_shapes);
  OpDescription op = parse_trace_string({text.data, text.size});
  if (op.type.empty() || is_plumbing(op.type)) return false;
  // A function that XLA compiled runs as one kernel, whose type is the function's name. Its
  // primitives run on other threads while it waits, so as an op it would count their time twice.
  if (op.type.starts_with("__")) return false;
  InputList inputs;
  read_shapes(op.shapes, inputs);
  // An eager op's node is named after its type, and so tells no layer from another.
  const uint64_t layer = in_eager_op ? 0 : recorder.intern(whole_characters(op.node, kLongestName));
  recorder.begin(SpanKind::Op, op.type, context, layer, {Framework::TensorFlow, inputs.bytes()});
  return true;
}

/// The part of TensorFlow's C API that tells a function's call from a single op.
struct EagerApi {
  const char* (*op_name)(const void* op, void* status);
  void* (*op_context)(const void* op, void* status);
  unsigned char (*has_function)(void* context, const char* name);
  void* (*new_executor_handle)(void* context);
  bool (*is_async)(void* executor);
  void (*delete_executor_handle)(void* executor);
  bool is_complete;
} eager;

void find_eager_api() {
  const Module library = Module::containing(reinterpret_cast<const void*>(next_execute.get()));
  const auto find = [&]<typename Function>(Function*& function, const char* symbol) {
    function = library.find<Function>(symbol);
    return function != nullptr;
  };
  eager.is_complete = find(eager.op_name, "TFE_OpGetName") &&
                      find(eager.op_context, "TFE_OpGetContext") &&
                      find(eager.has_function, "TFE_ContextHasFunction") &&
                      find(eager.new_executor_handle, "TFE_ContextGetExecutorForThread") &&
                      find(eager.is_async, "TFE_ExecutorIsAsync") &&
                      find(eager.delete_executor_handle, "TFE_DeleteExecutor");
}

enum class Execution : uint8_t { Unknown, SingleOp, Call };

/// Opens a span if the result is Call.
Execution begin_execution(Recorder& recorder, const void* op, void* status) {
  const ErrnoKeeper errno_keeper;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_eager_api);
  if (!eager.is_complete) return Execution::Unknown;
  const char* name = eager.op_name(op, status);
  void* context = eager.op_context(op, status);
  if (name == nullptr || context == nullptr) return Execution::Unknown;
  if (eager.has_function(context, name) == 0) return Execution::SingleOp;

  // An asynchronous executor only queues the function, so the call's time would be wrong.
  void* executor = eager.new_executor_handle(context);
  const bool is_async = eager.is_async(executor);
  eager.delete_executor_handle(executor);
  if (is_async) return Execution::Unknown;
  recorder.begin(SpanKind::Call, plain_function_name(name), op,
                 recorder.intern(whole_characters(name, kLongestName)), {Framework::TensorFlow});
  return Execution::Call;
}

void end_span(const void* key) {
  const ErrnoKeeper errno_keeper;
  if (Recorder* recorder = Recorder::current()) recorder->end(key);
}

}  // namespace

/// Every synchronous op on the CPU passes through here, eager or in a graph.
OPSCOPE_EXPORT void hook_device_compute(void* device, void* kernel,
                                        void* context) __asm__(OPSCOPE_DEVICE_COMPUTE);
void hook_device_compute(void* device, void* kernel, void* context) {
  Recorder* recorder = Recorder::current();
  const bool is_open = recorder != nullptr && begin_op(*recorder, kernel, context);
  next_compute.get()(device, kernel, context);
  if (is_open) end_span(context);
}

/// Python runs both single ops and tf.functions through here.
OPSCOPE_EXPORT void hook_eager_execute(void* op, void** results, int* result_count,
                                       void* status) __asm__("TFE_Execute");
void hook_eager_execute(void* op, void** results, int* result_count, void* status) {
  Recorder* recorder = Recorder::current();
  const Execution execution =
      recorder != nullptr ? begin_execution(*recorder, op, status) : Execution::Unknown;
  const bool was_in_eager_op = std::exchange(in_eager_op, execution == Execution::SingleOp);
  next_execute.get()(op, results, result_count, status);
  in_eager_op = was_in_eager_op;
  if (execution == Execution::Call) end_span(op);
}

}  // namespace opscope::capture::tensorflow
