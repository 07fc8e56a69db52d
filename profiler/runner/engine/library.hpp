#pragma once

// The oneDNN that this runner is linked to, for code that does not include its headers.

#include <string>

namespace opscope::runner {

std::string onednn_version();
/// oneDNN's own number for the instructions that it uses here.
int onednn_isa();
/// Whether it has instructions for bf16 products here. Without them it would emulate.
bool has_native_bf16();
/// False on x86 without VNNI.
bool has_exact_int8();
void clear_primitive_cache();
/// Makes a oneDNN that is verbose print its header.
void run_tiny_primitive();

}  // namespace opscope::runner
