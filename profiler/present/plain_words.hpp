#pragma once

#include "traces/model/descriptor.hpp"

namespace opscope::present {

/// "3x3 convolution from 64 to 128 channels..."
std::string in_plain_words(const Descriptor& descriptor);

}  // namespace opscope::present
