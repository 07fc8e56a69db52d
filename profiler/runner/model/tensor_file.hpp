#pragma once

#include "profiler/runner/model/tensor.hpp"

namespace opscope::runner {

/// A .npy file or an ONNX tensor, told by content.
SharedTensor load_tensor(const std::string& path);
SharedTensor parse_npy(std::string_view bytes);
void save_npy(const std::string& path, const Tensor& tensor);

}  // namespace opscope::runner
