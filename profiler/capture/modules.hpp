#pragma once

// Looks into loaded ELF objects without dlopen, which would run their constructors early, and
// without dlsym, which misses libraries that Python loads with RTLD_LOCAL.

#include <link.h>

#include <span>
#include <string_view>

namespace opscope::capture {

class Module {
 public:
  /// The result is false when there is none.
  static Module containing(const void* address);
  /// The first loaded object, other than the recorder, that exports the symbol.
  static Module defining(const char* symbol);

  explicit operator bool() const { return end_ != 0; }
  bool contains(const void* address) const {
    const auto at = reinterpret_cast<uintptr_t>(address);
    return at >= begin_ && at < end_;
  }
  uintptr_t bias() const { return bias_; }
  uintptr_t begin() const { return begin_; }
  uintptr_t end() const { return end_; }
  const char* path() const { return path_; }

  template <typename Function = void>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(find_address(symbol));
  }
  bool has_in_constants(std::string_view text) const;
  /// The text at an address among the module's constants; empty for any other address.
  std::string_view constant_text_at(const char* address) const;
  /// The constants that hold pointers.
  std::span<const char> relocated_data() const;
  /// The path of the loader that a program asks for.
  std::string_view interpreter() const;

  static Module from(const dl_phdr_info& info);

 private:
  void* find_address(const char* symbol) const;
  const void* dynamic_table(ElfW(Sxword) tag) const;

  uintptr_t bias_ = 0, begin_ = 0, end_ = 0;
  const ElfW(Phdr) * segments_ = nullptr;
  size_t segment_count_ = 0;
  const char* path_ = "";
};

/// What a call would have reached without the recorder. Null if no loaded object has it.
void* next_definition(const char* symbol);

/// A hook's way on. Constant-initialised, because hooks run before constructors do.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* symbol) : symbol_(symbol) {}

  Function* get() {
    void* function = __atomic_load_n(&function_, __ATOMIC_RELAXED);
    if (function == nullptr) {
      function = next_definition(symbol_);
      __atomic_store_n(&function_, function, __ATOMIC_RELAXED);
    }
    return reinterpret_cast<Function*>(function);
  }

 private:
  const char* symbol_;
  void* function_ = nullptr;
};

}  // namespace opscope::capture
