// Usage: write_large_trace EVENTS FILE

#include "bench/large_trace.hpp"
#include "traces/file/trace_file.hpp"
#include "traces/support/output_file.hpp"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  opscope::OutputFile file(argv[2]);
  file.write(opscope::encode_trace_file(opscope::bench::large_trace(std::stoul(argv[1]))));
  file.commit();
}
