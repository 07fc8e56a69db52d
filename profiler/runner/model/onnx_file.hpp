#pragma once

#include "profiler/runner/model/graph.hpp"
#include "traces/support/error.hpp"

namespace opscope::runner {

/// A sound model that has ops or data types which the runner lacks. It names them all.
struct UnsupportedModel : Error {
  using Error::Error;
};

/// `is_supported` is asked about every op first, so that one message can list all that are not.
Graph load_onnx(const std::string& path, bool (*is_supported)(const std::string& op));

/// A serialised TensorProto, as in ONNX's test data.
SharedTensor parse_onnx_tensor(const std::string& bytes);

}  // namespace opscope::runner
