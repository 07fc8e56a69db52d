#pragma once

// PyTorch's RecordFunction interface as it lies in memory. It is not a stable ABI, so
// `check_layout` tries it before it is used.

#include <array>
#include <cstdint>

#include "profiler/capture/modules.hpp"

namespace opscope::capture::torch {

/// Stands for an empty std::unique_ptr. The destructor makes it return through memory, as that
/// does.
struct NoContext {
  void* pointer = nullptr;
  ~NoContext() {}
};

enum Scope : uint8_t { kFunction = 0, kBackwardFunction = 1, kTorchScript = 2, kUserScope = 7 };

/// at::RecordFunctionCallback.
struct Callback {
  NoContext (*start)(const void* function);
  void (*end)(const void* function, void* context);
  double sampling_probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = false, needs_outputs = false, needs_ids = false;
};
static_assert(sizeof(Callback) == 40);

/// Room for a structure that has grown, so that PyTorch never reads or writes past ours.
template <typename Known>
struct Padded {
  Known known{};
  std::array<char, 1024> spare{};
};

/// The callback goes by address too, as it would be taken if it gained a destructor.
using AddCallback = uint64_t(const Padded<Callback>* by_address, Padded<Callback> by_value);
inline uint64_t add_callback(AddCallback* add, const Callback& callback) {
  const Padded<Callback> padded{callback};
  return add(&padded, padded);
}

constexpr const char* kFunctionName = "_ZNK2at14RecordFunction4nameEv";

struct Layout {
  bool has_callbacks = false;
  /// Which word of a RecordFunction is its sequence number, which its inputs follow; 0 if unknown.
  size_t number_word = 0;
};

/// Registers a callback for this thread, sees whether PyTorch took each field as it was meant, and
/// removes it. The callback is not run unless it did.
Layout check_layout(const Module& library);

}  // namespace opscope::capture::torch
