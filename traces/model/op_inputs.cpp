#include "traces/model/op_inputs.hpp"

#include "traces/support/text.hpp"

namespace opscope {

std::string to_string(const OpInputs& inputs) {
  std::vector<std::string> tensors;
  for (const OpInput& input : inputs.tensors) {
    const std::string sizes = !input.has_sizes     ? "?"
                              : input.dims.empty() ? "scalar"
                                                   : to_string(input.dims);
    tensors.push_back(sizes + ":" + std::string(to_string(input.type)));
  }
  return join(tensors, ", ");
}

}  // namespace opscope
