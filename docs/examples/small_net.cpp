// A small oneDNN program that marks its ops and steps. Like an eager framework, it creates its
// primitives on every call, and converts every tensor to the kernel's layout and back.

#include <opscope/opscope.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;

memory::desc described(const memory::dims& dims, Tag tag) {
  return {dims, memory::data_type::f32, tag};
}

class Network {
 public:
  memory zeros(const memory::dims& dims) const {
    memory tensor(described(dims, Tag::abcd), engine_);
    std::memset(tensor.get_data_handle(), 0, tensor.get_desc().get_size());
    return tensor;
  }

  memory convolve(const char* layer, const memory& input, const memory& weights,
                  memory::dim channels_in, memory::dim channels_out) {
    const opscope::OpScope op("Conv", layer);
    const memory::dims output_dims{1, channels_out, kSide, kSide};
    const auto source = described({1, channels_in, kSide, kSide}, Tag::any);
    const auto filter = described({channels_out, channels_in, 3, 3}, Tag::any);
    const auto result = described(output_dims, Tag::any);
    const auto kind = dnnl::prop_kind::forward_inference;
    const auto direct = dnnl::algorithm::convolution_direct;
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::convolution_forward::primitive_desc plan(engine_, kind, direct, source, filter,
                                                         result, {1, 1}, {1, 1}, {1, 1});
#else
    const dnnl::convolution_forward::primitive_desc plan(
        {kind, direct, source, filter, result, {1, 1}, {1, 1}, {1, 1}}, engine_);
#endif
    const memory output(plan.dst_desc(), engine_);
    dnnl::convolution_forward(plan).execute(
        stream_, {{DNNL_ARG_SRC, converted(input, plan.src_desc())},
                  {DNNL_ARG_WEIGHTS, converted(weights, plan.weights_desc())},
                  {DNNL_ARG_DST, output}});
    return converted(output, described(output_dims, Tag::abcd));
  }

  static constexpr memory::dim kSide = 56;

 private:
  memory converted(memory tensor, const memory::desc& wanted) {
    if (tensor.get_desc() == wanted) return tensor;
    memory copy(wanted, engine_);
    dnnl::reorder(tensor, copy).execute(stream_, tensor, copy);
    return copy;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
};

void run(int steps) {
  Network network;
  const memory input = network.zeros({1, 32, Network::kSide, Network::kSide});
  const memory first = network.zeros({64, 32, 3, 3});
  const memory second = network.zeros({16, 64, 3, 3});
  for (int i = 0; i < steps; ++i) {
    const opscope::StepScope step;
    network.convolve("conv2", network.convolve("conv1", input, first, 32, 64), second, 64, 16);
  }
  std::printf("ran %d steps\n", steps);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 ? std::atoi(argv[1]) : 20);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
