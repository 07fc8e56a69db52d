#pragma once

#include "profiler/runner/model/graph.hpp"

namespace opscope::runner {

/// `is_supported` is asked about every op first, so that one message can list all that are not.
Graph load_onnx(const std::string& path, bool (*is_supported)(const std::string& op));

/// A serialised TensorProto, as in ONNX's test data.
SharedTensor parse_onnx_tensor(const std::string& bytes);

}  // namespace opscope::runner
