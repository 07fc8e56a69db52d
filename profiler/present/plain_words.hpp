#pragma once

#include "layouts/names.hpp"
#include "profiler/analysis/common/profile.hpp"

namespace opscope::present {

/// "3x3 convolution of 1x64x56x56 f32 in nChw8c, giving ...; kernel jit:avx2"
std::string in_plain_words(const Descriptor& descriptor, Naming naming);

std::string event_name(const Trace& trace, uint32_t event);
/// In one or two lines. `namings` is by descriptor.
std::string describe_event(const Profile& profile, uint32_t event,
                           const std::vector<Naming>& namings);
std::string thread_name(const Trace& trace, uint32_t index);

}  // namespace opscope::present
