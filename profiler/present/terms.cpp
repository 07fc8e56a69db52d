#include "profiler/present/terms.hpp"

namespace opscope::present {

std::string_view explain(Cause cause) {
  switch (cause) {
    case Cause::ModelIo:
      return "The model's input or output changes between the program's layout and the kernels'.";
    case Cause::OneTimePacking: return "Weights are put in the kernel's layout once, and kept.";
    case Cause::Repacked:
      return "The same weights are put in the kernel's layout again for each call.";
    case Cause::Mispacked:
      return "Weights were packed for another kernel, so each call converts them again.";
    case Cause::RoundTrip:
      return "An op converts its result back to the framework's layout, and a later op converts it "
             "again.";
    case Cause::LayoutBreak:
      return "An op cannot work in the layout of its neighbours, so the tensor is converted before "
             "it and after it.";
    case Cause::TypeConversion: return "The data type changes inside the model, as in quantizing.";
    case Cause::Copy: return "Both layouts put the bytes in the same order, so this only copies.";
    case Cause::Transpose: return "The tensor's axes are put in another order, by a copy.";
    case Cause::Unknown: break;
  }
  return "The trace does not show what wrote this tensor, or what reads it.";
}

std::string_view usual_fix(Cause cause) {
  switch (cause) {
    case Cause::Repacked:
    case Cause::Mispacked: return "Pack the weights once, for the kernel that runs.";
    case Cause::RoundTrip:
      return "Keep activations in one layout that the kernels take, such as channels-last.";
    case Cause::LayoutBreak: return "Replace the op by one that works in its neighbours' layout.";
    case Cause::TypeConversion: return "Keep the ops on both sides in one data type.";
    case Cause::Transpose: return "Give the product the transposed matrix as it lies.";
    default: return "Use the tensor where it lies.";
  }
}

std::string_view explain_column(std::string_view key) {
  static const std::map<std::string_view, std::string_view> meanings{
      {"ratio", "The row's share of all the rows' time."},
      {"onednn_ms", "The time in oneDNN's primitives."},
      {"onednn_ratio", "The share of the row's time that is in oneDNN's primitives."},
      {"reorder_ms", "The time spent copying tensors from one layout to another."},
      {"create_ms", "The time spent making primitives, or finding them in the cache."},
      {"cache_hits", "Creations that found their primitive in oneDNN's cache."},
      {"cache_misses", "Creations that had to generate a kernel."},
      {"gflop_per_s", "Billions of arithmetic operations a second."},
      {"gb_per_s", "Gigabytes read and written a second."},
      {"peak_share",
       "The row's speed as a share of the most that this machine's arithmetic or memory allows. It "
       "is unknown for a row that beats the memory, because its data is in a cache."},
      {"cores_used", "How many cores worked while the row ran, on average."},
      {"role", "How the kernels use the tensor: as weights, an activation or a gradient."},
      {"padding", "The share of the tensor's memory that only fills up its last block."},
      {"avoidable", "Whether a change to the program could remove these conversions."},
      {"delta_ms", "After minus before."},
      {"compute_delta_ms", "The part of the change that is in computing."},
      {"conversions_delta_ms", "The part of the change that is in converting layouts."},
      {"creation_delta_ms", "The part of the change that is in making primitives."},
      {"verdict",
       "Whether the change is larger than the noise between runs. That takes three runs a side."}};
  const auto found = meanings.find(key);
  return found != meanings.end() ? found->second : "";
}

Remarks common_terms() {
  return {
      {"Op", "An operator of the framework, such as a convolution."},
      {"Primitive", "A kernel of oneDNN, the library that computes many of the ops."},
      {"Layout",
       "The order of a tensor's elements in memory. Plain (nchw) keeps each channel together, "
       "channels-last (nhwc) keeps each pixel together, and blocked (nChw16c) keeps groups of "
       "channels together."},
      {"Conversion", "A copy of a tensor from one layout to another. oneDNN calls it a reorder."},
      {"Creation", "Making a primitive before it runs, or finding it in oneDNN's cache."},
      {"Step",
       "One turn of the program's main loop, or one call of its model. The steady steps are those "
       "after the warm-up."},
      {"Request", "A model's calls for one input, with the work before and after them."},
      {"Prefill, decode",
       "In generating text, the call that reads the prompt, and the calls that each add a token."}};
}

}  // namespace opscope::present
