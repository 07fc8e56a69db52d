// Steps of N equal matrix products, so that 11 against 10 is a slowdown of exactly 10%.

#include <opscope/opscope.h>

#include <cstdlib>
#include <oneapi/dnnl/dnnl.hpp>
#include <vector>

int main(int argc, char** argv) {
  constexpr int kSteps = 20;
  constexpr int64_t kSize = 256;
  const int calls = argc > 1 ? std::atoi(argv[1]) : 10;
  const std::vector<float> input(kSize * kSize, 1);
  std::vector<float> output(input.size());
  for (int step = 0; step < kSteps; ++step) {
    const opscope::StepScope scope;
    for (int call = 0; call < calls; ++call) {
      dnnl::sgemm('N', 'N', kSize, kSize, kSize, 1, input.data(), kSize, input.data(), kSize, 0,
                  output.data(), kSize);
    }
  }
}
