#include "profiler/runner/engine/library.hpp"

#include <fmt/core.h>

#include "profiler/runner/engine/primitives.hpp"

namespace opscope::runner {
namespace {

/// Each set's number has the bits of those that it includes.
bool uses_isa(int isa) { return (onednn_isa() & isa) == isa; }

}  // namespace

std::string onednn_version() {
  const dnnl_version_t* version = dnnl_version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

int onednn_isa() { return static_cast<int>(dnnl_get_effective_cpu_isa()); }

bool has_native_bf16() { return uses_isa(dnnl_cpu_isa_avx512_core_bf16); }

bool has_exact_int8() {
  return !uses_isa(dnnl_cpu_isa_sse41) || uses_isa(dnnl_cpu_isa_avx512_core_vnni) ||
         uses_isa(dnnl_cpu_isa_avx2_vnni);
}

void clear_primitive_cache() {
  const int capacity = dnnl::get_primitive_cache_capacity();
  dnnl::set_primitive_cache_capacity(0);
  dnnl::set_primitive_cache_capacity(capacity);
}

void run_tiny_primitive() {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  dnnl::stream stream(engine);
  float one = 1;
  dnnl::memory from(plain_desc({1}), engine, &one), to(plain_desc({1}), engine);
  dnnl::reorder(from, to).execute(stream, from, to);
}

}  // namespace opscope::runner
