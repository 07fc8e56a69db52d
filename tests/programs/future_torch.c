/* Looks like a PyTorch far newer than any known, whose callback structure must not be touched. */
#include <stdint.h>
#include <stdlib.h>

uint64_t aoti_torch_abi_version(void) { return (uint64_t)9 << 56U; }

#define TORCH_FUNCTION(name, symbol) \
  void name(void) __asm__(symbol);   \
  void name(void) { abort(); }

TORCH_FUNCTION(add_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE")
TORCH_FUNCTION(function_name, "_ZNK2at14RecordFunction4nameEv")
TORCH_FUNCTION(in_parallel_region, "_ZN2at18in_parallel_regionEv")
TORCH_FUNCTION(step_callbacks, "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE")

__attribute__((constructor)) static void on_load(void) {
  if (getenv("TORCH_CPP_LOG_LEVEL")) abort();
}
