#pragma once

#include <string_view>

namespace opscope {

/// By the name of its node.
bool is_tensorflow_gradient(std::string_view node);

}  // namespace opscope
