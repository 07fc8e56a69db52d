#include "profiler/runner/model/builtin_models.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

namespace opscope::runner {
namespace {

constexpr int64_t kImageNetClasses = 1000;

struct Feature {
  std::string value;
  int64_t channels = 0;
};

struct Filter {
  int64_t channels, kernel, stride = 1, pad = kernel / 2, groups = 1;
  bool bias = false;
};

class Builder {
 public:
  Builder(uint64_t seed, const std::optional<DataShape>& data) : random_(seed), data_(data) {
    graph_.opset = 13;
  }

  /// The data's, or else the model's usual shape.
  DataShape shape(const DataShape& usual) const { return data_.value_or(usual); }

  Feature input(int64_t usual_channels, int64_t side) {
    const DataShape data = shape({usual_channels, side, side});
    graph_.inputs.push_back(
        {"input",
         ElementType::Float,
         {{{{}, "batch"}, {data.channels}, {data.height, "", true}, {data.width, "", true}}}});
    return {"input", data.channels};
  }

  Graph finish(const Feature& output) {
    graph_.outputs.push_back({output.value});
    return std::move(graph_);
  }

  Feature op(const std::string& type, const std::string& name, const Feature& x,
             Attributes attributes = {}, std::vector<std::string> more_inputs = {}) {
    more_inputs.insert(more_inputs.begin(), x.value);
    graph_.nodes.push_back({type, name, std::move(more_inputs), {name}, std::move(attributes)});
    return {name, x.channels};
  }

  Feature conv(const std::string& name, const Feature& x, const Filter& f) {
    const int64_t per_group = x.channels / f.groups;
    return filtered("Conv", name, x, f, {f.channels, per_group, f.kernel, f.kernel},
                    per_group * f.kernel * f.kernel);
  }

  Feature deconv(const std::string& name, const Feature& x, const Filter& f) {
    const int64_t taps = f.kernel / f.stride;
    return filtered("ConvTranspose", name, x, f, {x.channels, f.channels, f.kernel, f.kernel},
                    x.channels * taps * taps);
  }

  /// A small `gain` at the end of a residual branch keeps the sums from growing.
  Feature norm(const std::string& name, const Feature& x, float gain = 1) {
    const Dims dims{x.channels};
    return op("BatchNormalization", name, x, {},
              {weight(name + ".weight", dims, 0.8F * gain, 1.2F * gain),
               weight(name + ".bias", dims, -0.1F, 0.1F),
               weight(name + ".running_mean", dims, -0.1F, 0.1F),
               weight(name + ".running_var", dims, 0.8F, 1.2F)});
  }

  Feature relu6(const std::string& name, const Feature& x) {
    return op("Clip", name, x, {}, {weight("zero", {}, 0, 0), weight("six", {}, 6, 6)});
  }

  Feature max_pool(const std::string& name, const Feature& x, int64_t kernel, int64_t pad) {
    return op("MaxPool", name, x,
              {{"kernel_shape", Dims(2, kernel)}, {"strides", Dims(2, 2)}, {"pads", Dims(4, pad)}});
  }

  Feature linear(const std::string& name, const Feature& x, int64_t features, int64_t classes) {
    const float bound = std::sqrt(3.0F / static_cast<float>(features));
    return op("Gemm", name, op("Flatten", "flatten", x), {{"transB", int64_t{1}}},
              {weight(name + ".weight", {classes, features}, -bound, bound),
               weight(name + ".bias", {classes}, -0.05F, 0.05F)});
  }

  Graph classify(const Feature& x) {
    return finish(linear("fc", op("GlobalAveragePool", "avgpool", x), x.channels,
                         shape({.classes = kImageNetClasses}).classes));
  }

 private:
  std::string weight(const std::string& name, const Dims& dims, float low, float high) {
    graph_.weights[name] = random_.uniform(dims, low, high);
    return name;
  }

  Feature filtered(const std::string& type, const std::string& name, const Feature& x,
                   const Filter& f, const Dims& dims, int64_t fan_in) {
    const float bound =
        std::sqrt(6.0F / static_cast<float>(fan_in));  // He's uniform initialisation
    std::vector weights{weight(name + ".weight", dims, -bound, bound)};
    if (f.bias) weights.push_back(weight(name + ".bias", {f.channels}, -0.05F, 0.05F));
    op(type, name, x,
       {{"strides", Dims(2, f.stride)}, {"pads", Dims(4, f.pad)}, {"group", f.groups}}, weights);
    return {name, f.channels};
  }

  Random random_;
  std::optional<DataShape> data_;
  Graph graph_;
};

Graph mnist(Builder& b) {
  Feature x = b.input(1, 28);
  for (const auto& [index, channels] : {std::pair(1, 20), std::pair(2, 50)}) {
    x = b.conv(fmt::format("conv{}", index), x,
               {.channels = channels, .kernel = 5, .pad = 0, .bias = true});
    x = b.max_pool(fmt::format("pool{}", index), b.op("Relu", fmt::format("relu{}", index), x), 2,
                   0);
  }
  const DataShape data = b.shape({1, 28, 28, 10});
  const auto left_of = [](int64_t side) { return std::max<int64_t>(((side - 4) / 2 - 4) / 2, 1); };
  return b.finish(
      b.linear("fc", x, x.channels * left_of(data.height) * left_of(data.width), data.classes));
}

Feature bottleneck(Builder& b, const std::string& at, const Feature& input, int64_t width,
                   int64_t stride) {
  Feature x =
      b.op("Relu", at + "relu1", b.norm(at + "bn1", b.conv(at + "conv1", input, {width, 1})));
  x = b.op("Relu", at + "relu2", b.norm(at + "bn2", b.conv(at + "conv2", x, {width, 3, stride})));
  x = b.norm(at + "bn3", b.conv(at + "conv3", x, {4 * width, 1}), 0.25F);
  Feature shortcut = input;
  if (input.channels != x.channels) {
    shortcut = b.norm(at + "downsample.1",
                      b.conv(at + "downsample.0", input, {x.channels, 1, stride}), 0.7F);
  }
  return b.op("Relu", at + "relu3", b.op("Add", at + "add", x, {}, {shortcut.value}));
}

Graph resnet50(Builder& b) {
  Feature x = b.op("Relu", "relu", b.norm("bn1", b.conv("conv1", b.input(3, 224), {64, 7, 2})));
  x = b.max_pool("maxpool", x, 3, 1);
  constexpr std::array kBlocks{3, 4, 6, 3};
  for (size_t stage = 0; stage < kBlocks.size(); ++stage) {
    for (int block = 0; block < kBlocks[stage]; ++block) {
      x = bottleneck(b, fmt::format("layer{}.{}.", stage + 1, block), x, int64_t{64} << stage,
                     stage > 0 && block == 0 ? 2 : 1);
    }
  }
  return b.classify(x);
}

Feature conv_norm_relu6(Builder& b, const std::string& at, const Feature& x, const Filter& filter) {
  return b.relu6(at + ".relu6", b.norm(at + ".bn", b.conv(at + ".conv", x, filter)));
}

Feature depthwise(Builder& b, const std::string& at, const Feature& x, int64_t stride) {
  return conv_norm_relu6(
      b, at + ".depthwise", x,
      {.channels = x.channels, .kernel = 3, .stride = stride, .groups = x.channels});
}

Graph mobilenet_v1(Builder& b) {
  Feature x = conv_norm_relu6(b, "stem", b.input(3, 224), {32, 3, 2});
  int index = 0;
  for (const int64_t channels :
       {64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024}) {
    const std::string at = fmt::format("block{}", ++index);
    x = depthwise(b, at, x, index > 1 && channels != x.channels ? 2 : 1);
    x = conv_norm_relu6(b, at + ".pointwise", x, {channels, 1});
  }
  return b.classify(x);
}

Graph mobilenet_v2(Builder& b) {
  struct Stage {
    int64_t expansion, channels, blocks, stride;
  };
  Feature x = conv_norm_relu6(b, "stem", b.input(3, 224), {32, 3, 2});
  int index = 0;
  for (const Stage& stage : {Stage{1, 16, 1, 1},
                             {6, 24, 2, 2},
                             {6, 32, 3, 2},
                             {6, 64, 4, 2},
                             {6, 96, 3, 1},
                             {6, 160, 3, 2},
                             {6, 320, 1, 1}}) {
    for (int64_t block = 0; block < stage.blocks; ++block) {
      const std::string at = fmt::format("block{}", ++index);
      const Feature input = x;
      if (stage.expansion > 1)
        x = conv_norm_relu6(b, at + ".expand", x, {stage.expansion * x.channels, 1});
      x = depthwise(b, at, x, block == 0 ? stage.stride : 1);
      x = b.norm(at + ".project.bn", b.conv(at + ".project.conv", x, {stage.channels, 1}),
                 block == 0 ? 0.7F : 0.25F);
      if (block > 0) x = b.op("Add", at + ".add", x, {}, {input.value});
    }
  }
  return b.classify(conv_norm_relu6(b, "head", x, {1280, 1}));
}

Graph generator(Builder& b) {
  Feature x = b.input(3, 256);
  const int64_t channels = x.channels;
  for (int level = 1; level <= 4; ++level) {
    x = b.conv(fmt::format("down{}.conv", level), x,
               {.channels = 16 << level, .kernel = 4, .stride = 2, .pad = 1, .bias = true});
    x = b.op("LeakyRelu", fmt::format("down{}.leaky_relu", level), x, {{"alpha", 0.2F}});
  }
  for (int level = 1; level <= 3; ++level) {
    x = b.deconv(fmt::format("up{}.deconv", level), x, {x.channels / 2, 4, 2, 1});
    x = b.op("Relu", fmt::format("up{}.relu", level), b.norm(fmt::format("up{}.bn", level), x));
  }
  x = b.deconv("up4.deconv", x,
               {.channels = channels, .kernel = 4, .stride = 2, .pad = 1, .bias = true});
  return b.finish(b.op("Tanh", "tanh", x));
}

constexpr std::array<std::pair<std::string_view, Graph (*)(Builder&)>, 5> kModels{
    {{"mnist", mnist},
     {"resnet50", resnet50},
     {"mobilenet_v1", mobilenet_v1},
     {"mobilenet_v2", mobilenet_v2},
     {"generator", generator}}};

}  // namespace

std::vector<std::string> builtin_model_names() {
  std::vector<std::string> names;
  for (const auto& [name, build] : kModels) names.emplace_back(name);
  return names;
}

std::optional<Graph> builtin_model(const std::string& name, uint64_t seed,
                                   const std::optional<DataShape>& data) {
  for (const auto& [known, build] : kModels) {
    if (known != name) continue;
    Builder builder(seed, data);
    Graph graph = build(builder);
    graph.name = name;
    return graph;
  }
  return std::nullopt;
}

}  // namespace opscope::runner
