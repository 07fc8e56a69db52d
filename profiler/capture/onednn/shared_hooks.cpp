// The functions of a shared oneDNN that the recorder stands in front of.

#include <cstdio>

#include "profiler/capture/onednn/diversion.hpp"
#include "profiler/capture/onednn/shared_onednn.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using WhilePaused = Recorder::WhilePaused;

template <typename Call>
dnnl::Status record_creation(SharedOnednn& library, void** primitive, Call call) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return call();
  const LineCatcher catcher(LineCatcher::Inside::Creation);
  const UsageCounts usage = UsageCounts::now_if_asked();
  library.before_creation();
  const dnnl::Status status = call();
  library.after_creation();
  if (status == dnnl::kSuccess && catcher.line.text != 0) {
    recorder->add_usage(usage.until_now());
    recorder->add_line(catcher.line, WhilePaused::Define, *primitive);
    library.note_method(spool::CaptureMethod::Interposed);
    if (catcher.needs_exec_lines) library.use_exec_lines();
  }
  return status;
}

struct Gemm {
  const char *source_type, *weights_type, *result_type;
  char transpose_a, transpose_b;
  int64_t m, n, k;
};

/// Direct GEMM calls have no primitive, so the hook describes them as oneDNN's log does.
template <typename Call>
dnnl::Status record_gemm(const Gemm& gemm, Call call) {
  Recorder* recorder = Recorder::current();
  if (recorder == nullptr) return call();
  const LineCatcher catcher(LineCatcher::Inside::Gemm);
  const int64_t start_ns = now_ns();
  const dnnl::Status status = call();
  const int64_t end_ns = now_ns();
  if (status != dnnl::kSuccess) return status;
  SpooledLine line = catcher.line;
  if (line.text == 0) {
    const auto tag = [](char transpose) {
      return transpose == 'N' || transpose == 'n' ? "ab" : "ba";
    };
    std::array<char, 320> text;
    std::snprintf(text.data(), text.size(),
                  "exec,cpu,gemm_api,,undef,src_%s::blocked:%s:f0 wei_%s::blocked:%s:f0 "
                  "dst_%s::blocked:ab:f0,,,%ldx%ld:%ldx%ld,%lde-06",
                  gemm.source_type, tag(gemm.transpose_a), gemm.weights_type, tag(gemm.transpose_b),
                  gemm.result_type, gemm.m, gemm.k, gemm.k, gemm.n, end_ns - start_ns);
    line = recorder->prepare_line(text.data(), end_ns, 0);
  }
  recorder->add_line(line, WhilePaused::Drop);
  return status;
}

}  // namespace

OPSCOPE_EXPORT dnnl::Status dnnl_primitive_create(void** primitive, const void* descriptor) {
  SharedOnednn* library = SharedOnednn::owner_of(descriptor);
  if (library == nullptr) return dnnl::kInvalidArguments;
  return record_creation(*library, primitive,
                         [&] { return library->create(primitive, descriptor); });
}

OPSCOPE_EXPORT dnnl::Status dnnl_primitive_create_from_cache_blob(void** primitive,
                                                                  const void* descriptor,
                                                                  size_t size,
                                                                  const uint8_t* blob) {
  SharedOnednn* library = SharedOnednn::owner_of(descriptor);
  if (library == nullptr || library->create_from_blob == nullptr) return dnnl::kInvalidArguments;
  return record_creation(*library, primitive, [&] {
    return library->create_from_blob(primitive, descriptor, size, blob);
  });
}

OPSCOPE_EXPORT dnnl::Status dnnl_primitive_execute(const void* primitive, void* stream, int count,
                                                   const dnnl::ExecArg* arguments) {
  const SharedOnednn* library = SharedOnednn::owner_of(stream);
  if (library == nullptr) return dnnl::kInvalidArguments;
  return library->executor.record(primitive, stream, count, arguments);
}

OPSCOPE_EXPORT dnnl::Status dnnl_set_verbose(int level) {
  static Next<dnnl::SetVerbose> next("dnnl_set_verbose");
  if (control() == nullptr) return next.get()(level);
  if (level < 0 || level > 2) return dnnl::kInvalidArguments;
  set_program_level(level);
  return dnnl::kSuccess;
}

/// Some of a partition's primitives run without passing the hook.
OPSCOPE_EXPORT dnnl::Status dnnl_graph_partition_compile(void* partition, void* compiled,
                                                         size_t input_count, const void* inputs,
                                                         size_t output_count, const void* outputs,
                                                         void* engine) {
  SharedOnednn* library = SharedOnednn::owner_of(engine);
  if (library == nullptr) return dnnl::kInvalidArguments;
  if (control() != nullptr) library->use_exec_lines();
  return library->module.find<decltype(dnnl_graph_partition_compile)>(
      "dnnl_graph_partition_compile")(partition, compiled, input_count, inputs, output_count,
                                      outputs, engine);
}

OPSCOPE_EXPORT dnnl::Status dnnl_brgemm_execute(const void* kernel, const void* a, const void* b,
                                                const void* offsets, void* c, void* scratchpad) {
  static Next<decltype(dnnl_brgemm_execute)> next("dnnl_brgemm_execute");
  return record_ukernel([&] { return next.get()(kernel, a, b, offsets, c, scratchpad); });
}

OPSCOPE_EXPORT dnnl::Status dnnl_brgemm_execute_postops(const void* kernel, const void* a,
                                                        const void* b, const void* offsets,
                                                        const void* c, void* d, void* scratchpad,
                                                        const void* attributes) {
  static Next<decltype(dnnl_brgemm_execute_postops)> next("dnnl_brgemm_execute_postops");
  return record_ukernel(
      [&] { return next.get()(kernel, a, b, offsets, c, d, scratchpad, attributes); });
}

OPSCOPE_EXPORT dnnl::Status dnnl_transform_execute(const void* kernel, const void* in, void* out) {
  static Next<decltype(dnnl_transform_execute)> next("dnnl_transform_execute");
  return record_ukernel([&] { return next.get()(kernel, in, out); });
}

// Each GEMM has a twin that takes a thread pool as its last argument.
#define OPSCOPE_GEMM_HOOK(name, types, parameters, arguments)                   \
  OPSCOPE_EXPORT dnnl::Status name parameters {                                 \
    static Next<decltype(name)> next(#name);                                    \
    return record_gemm({OPSCOPE_LIST types, transpose_a, transpose_b, m, n, k}, \
                       [&] { return next.get() arguments; });                   \
  }
#define OPSCOPE_LIST(...) __VA_ARGS__
#define OPSCOPE_GEMM_HOOKS(name, types, parameters, arguments)                                    \
  OPSCOPE_GEMM_HOOK(dnnl_##name, types, parameters, arguments)                                    \
  OPSCOPE_GEMM_HOOK(dnnl_threadpool_interop_##name, types, (OPSCOPE_LIST parameters, void* pool), \
                    (OPSCOPE_LIST arguments, pool))

#define OPSCOPE_FLOAT_GEMM_HOOKS(name, type)                                                       \
  OPSCOPE_GEMM_HOOKS(                                                                              \
      name, (type, type, "f32"),                                                                   \
      (char transpose_a, char transpose_b, int64_t m, int64_t n, int64_t k, float alpha,           \
       const void* a, int64_t lda, const void* b, int64_t ldb, float beta, float* c, int64_t ldc), \
      (transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc))
OPSCOPE_FLOAT_GEMM_HOOKS(sgemm, "f32")
OPSCOPE_FLOAT_GEMM_HOOKS(gemm_bf16bf16f32, "bf16")

#define OPSCOPE_INTEGER_GEMM_HOOKS(name, SourceType, source_name)                                \
  OPSCOPE_GEMM_HOOKS(                                                                            \
      name, (source_name, "s8", "s32"),                                                          \
      (char transpose_a, char transpose_b, char offset_c, int64_t m, int64_t n, int64_t k,       \
       float alpha, const void* a, int64_t lda, SourceType a_zero, const void* b, int64_t ldb,   \
       int8_t b_zero, float beta, void* c, int64_t ldc, const void* c_zero),                     \
      (transpose_a, transpose_b, offset_c, m, n, k, alpha, a, lda, a_zero, b, ldb, b_zero, beta, \
       c, ldc, c_zero))
OPSCOPE_INTEGER_GEMM_HOOKS(gemm_u8s8s32, uint8_t, "u8")
OPSCOPE_INTEGER_GEMM_HOOKS(gemm_s8s8s32, int8_t, "s8")

}  // namespace opscope::capture
