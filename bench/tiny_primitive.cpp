// Prints the nanoseconds that one execution of a tiny primitive takes, to standard error.

#include <array>
#include <chrono>
#include <cstdio>
#include <oneapi/dnnl/dnnl.hpp>

int main() {
  constexpr int kExecutions = 100'000;
  using dnnl::memory;
  const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  const dnnl::stream stream(engine);
  const memory from({{1, 8, 2, 2}, memory::data_type::f32, memory::format_tag::abcd}, engine);
  const memory to({{1, 8, 2, 2}, memory::data_type::f32, memory::format_tag::acdb}, engine);
  const dnnl::reorder reorder(from, to);
  const std::array<dnnl_exec_arg_t, 2> arguments{
      {{DNNL_ARG_FROM, from.get()}, {DNNL_ARG_TO, to.get()}}};
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kExecutions; ++i)
    dnnl_primitive_execute(reorder.get(), stream.get(), 2, arguments.data());
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  std::fprintf(stderr, "%.1f\n", elapsed.count() / kExecutions);
}
