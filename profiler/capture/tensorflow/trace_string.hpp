#pragma once

// Reads the text in which TensorFlow describes an op for its own profiler, such as
// "dense/MatMul:MatMul#shape=(float[1,8];float[8,4])#".

#include <string_view>

#include "profiler/capture/input_list.hpp"

namespace opscope::capture::tensorflow {

struct OpDescription {
  std::string_view node;
  std::string_view type;    ///< empty if the text has another form
  std::string_view shapes;  ///< what stood between the parentheses
};

OpDescription parse_trace_string(std::string_view text);
void read_shapes(std::string_view shapes, InputList& inputs);

/// The name that the user wrote: "predict" for "__inference_predict_42". The number changes from
/// one version of a program to the next.
std::string_view plain_function_name(std::string_view name);

}  // namespace opscope::capture::tensorflow
