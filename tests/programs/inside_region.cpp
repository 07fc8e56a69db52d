// Runs primitives from the threads of its own OpenMP region, where oneDNN starts no more.

#include <dnnl.hpp>

int main() {
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
#pragma omp parallel num_threads(2)
  {
    using Memory = dnnl::memory;
    dnnl::stream stream(engine);
    Memory from({{1, 16, 32, 32}, Memory::data_type::f32, Memory::format_tag::nchw}, engine);
    Memory to({{1, 16, 32, 32}, Memory::data_type::f32, Memory::format_tag::nhwc}, engine);
    const dnnl::reorder reorder(from, to);
    for (int i = 0; i < 20; ++i) reorder.execute(stream, from, to);
  }
}
