#include "traces/frameworks/thread_pools.hpp"

#include "traces/support/text.hpp"

namespace opscope {

PoolKind pool_kind_of(std::string_view library) {
  using enum PoolKind;
  constexpr std::pair<std::string_view, PoolKind> kParts[]{
      {"libgomp", OpenMp}, {"libomp", OpenMp},
      {"libiomp", OpenMp}, {"onnxruntime", OnnxRuntime},
      {"libtbb", Tbb},     {"libtensorflow", Eigen},
      {"openblas", Blas}};
  for (const auto& [part, kind] : kParts) {
    if (contains(library, part)) return kind;
  }
  return library.starts_with("python") || library.starts_with("libpython") ? Python : Other;
}

PoolKind pool_kind_of_std_thread(std::string_view library) {
  // ONNX Runtime starts its workers with pthread_create, and only a background thread this way.
  const PoolKind kind = pool_kind_of(library);
  return kind == PoolKind::OnnxRuntime ? PoolKind::Other : kind;
}

bool is_scheduler(std::string_view library) {
  const PoolKind kind = pool_kind_of(library);
  return kind == PoolKind::OpenMp || (kind == PoolKind::Tbb && !contains(library, "malloc"));
}

bool has_waiting_functions(std::string_view library) {
  const PoolKind kind = pool_kind_of(library);
  return library.starts_with("libc.so") || library.starts_with("libc-") ||
         kind == PoolKind::Eigen || kind == PoolKind::Blas;
}

bool is_waiting_function(std::string_view name) {
  return contains(name, "sched_yield") || name.starts_with("blas_thread_server") ||
         name.starts_with("Eigen::ThreadPoolTempl");
}

bool runs_python_frames(std::string_view name) { return name.starts_with("_PyEval_EvalFrame"); }

Framework sole_user_of(PoolKind kind) {
  return kind == PoolKind::OnnxRuntime ? Framework::OnnxRuntime : Framework::Other;
}

}  // namespace opscope
