#pragma once

// The recorder includes this file, so it needs libc only.

#include <array>
#include <cstdint>
#include <string_view>

namespace opscope {

/// The numbers are part of the trace format.
enum class Framework : uint8_t {
  Other,
  PyTorch,
  TensorFlow,
  Runner,
  Paddle,
  OnnxRuntime,
  OpenVino
};

/// In the order of Framework. A trace's fact is one of these, and then perhaps a version.
constexpr std::array<std::string_view, 7> kFrameworkNames{
    "", "PyTorch", "TensorFlow", "opscope runner", "PaddlePaddle", "ONNX Runtime", "OpenVINO"};

constexpr std::string_view to_string(Framework framework) {
  return kFrameworkNames[static_cast<size_t>(framework)];
}

/// A number from a later release is no framework that we know.
constexpr Framework framework_numbered(uint64_t number) {
  return number < kFrameworkNames.size() ? static_cast<Framework>(number) : Framework::Other;
}

}  // namespace opscope
