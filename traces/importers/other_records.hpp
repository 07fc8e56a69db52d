#pragma once

// Records that share a log with oneDNN's primitives, or take their place: those of the Graph API,
// OpenVINO's CPU plugin and ZenDNN. Each starts after its marker.

#include "traces/model/trace.hpp"

namespace opscope {

/// Work whose record comes after those of the primitives that it ran.
struct Enclosure {
  Label label;
  double duration_ms = 0;
};

/// "exec,cpu,name:type:algorithm,impl,ports,post_ops:'',0.5ms", or the older
/// "exec,cpu,name:type,impl,ports,algorithm,post_ops:'',0.5".
std::optional<Enclosure> parse_openvino_node(std::string_view record);

struct GraphExecution : Enclosure {
  std::string descriptor;     ///< for when no primitive stands for it
  bool is_partition = false;  ///< else a helper kernel inside one
};
/// What follows "exec,".
std::optional<GraphExecution> parse_graph_execution(std::string_view body);

/// ZenDNN 4 to 5.1 end a record with ",ms", and from 5.0 add a field after the engine.
std::string zendnn_as_onednn(std::string_view operation, std::string_view body);

constexpr std::string_view kZendnnProfileMark = "[PROF ";
/// ZenDNN 5.2 and later. Empty for a line that times nothing.
std::string zendnn_profile_as_onednn(std::string_view line);

}  // namespace opscope
