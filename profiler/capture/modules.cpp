#include "profiler/capture/modules.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

template <typename Visit>
void for_each_object(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* info, size_t,
                     void* data) { return (*static_cast<Visit*>(data))(*info) ? 1 : 0; },
                  &visit);
}

template <typename Type>
Type* pointer(uintptr_t address) {
  return reinterpret_cast<Type*>(address);
}

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const char c : name) hash = hash * 33 + static_cast<unsigned char>(c);
  return hash;
}

}  // namespace

Module Module::from(const dl_phdr_info& info) {
  Module module;
  module.bias_ = info.dlpi_addr;
  module.segments_ = info.dlpi_phdr;
  module.segment_count_ = info.dlpi_phnum;
  module.path_ = info.dlpi_name;
  module.begin_ = UINTPTR_MAX;
  for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    module.begin_ = std::min(module.begin_, info.dlpi_addr + segment.p_vaddr);
    module.end_ = std::max(module.end_, info.dlpi_addr + segment.p_vaddr + segment.p_memsz);
  }
  return module;
}

Module Module::containing(const void* address) {
  Module found;
  for_each_object([&](const dl_phdr_info& info) {
    if (const Module module = from(info); module.contains(address)) found = module;
    return static_cast<bool>(found);
  });
  return found;
}

Module Module::defining(const char* symbol) {
  Module found;
  for_each_object([&](const dl_phdr_info& info) {
    const Module module = from(info);
    const bool is_recorder = module.contains(reinterpret_cast<const void*>(&gnu_hash));
    if (!is_recorder && module.find(symbol) != nullptr) found = module;
    return static_cast<bool>(found);
  });
  return found;
}

const void* Module::dynamic_table(ElfW(Sxword) tag) const {
  for (const auto& segment : std::span(segments_, segment_count_)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = pointer<const ElfW(Dyn)>(bias_ + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag != tag) continue;
      // The loader relocates these entries only where the section is writable.
      const uintptr_t address = entry->d_un.d_ptr;
      return pointer<const void>(address >= begin_ && address < end_ ? address : address + bias_);
    }
  }
  return nullptr;
}

void* Module::find_address(const char* symbol) const {
  const auto* symbols = static_cast<const ElfW(Sym)*>(dynamic_table(DT_SYMTAB));
  const auto* names = static_cast<const char*>(dynamic_table(DT_STRTAB));
  if (symbols == nullptr || names == nullptr) return nullptr;
  const auto match = [&](uint32_t index) -> void* {
    const auto& entry = symbols[index];
    if (entry.st_shndx == SHN_UNDEF || std::strcmp(names + entry.st_name, symbol) != 0) {
      return nullptr;
    }
    return pointer<void>(bias_ + entry.st_value);
  };
  if (const auto* table = static_cast<const uint32_t*>(dynamic_table(DT_GNU_HASH))) {
    const uint32_t bucket_count = table[0];
    const uint32_t first_hashed = table[1];
    const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof(uint32_t));
    const uint32_t* chains = buckets + bucket_count;
    if (bucket_count == 0) return nullptr;
    for (uint32_t i = buckets[gnu_hash(symbol) % bucket_count]; i != 0 && i >= first_hashed; ++i) {
      if (void* address = match(i)) return address;
      if ((chains[i - first_hashed] & 1U) != 0) break;
    }
  } else if (const auto* old_table = static_cast<const uint32_t*>(dynamic_table(DT_HASH))) {
    for (uint32_t i = 0; i < old_table[1]; ++i) {
      if (void* address = match(i)) return address;
    }
  }
  return nullptr;
}

bool Module::has_in_constants(std::string_view text) const {
  return std::ranges::any_of(std::span(segments_, segment_count_), [&](const auto& segment) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) return false;
    // Not memmem: AddressSanitizer checks that one, and poisons the gaps between constants.
    const std::span bytes(pointer<const char>(bias_ + segment.p_vaddr), segment.p_filesz);
    return !std::ranges::search(bytes, text).empty();
  });
}

std::string_view Module::constant_text_at(const char* address) const {
  for (const auto& segment : std::span(segments_, segment_count_)) {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - (bias_ + segment.p_vaddr);
    if (segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_W)) == PF_R &&
        offset < segment.p_filesz) {
      return {address, strnlen(address, segment.p_filesz - offset)};
    }
  }
  return {};
}

std::span<const char> Module::relocated_data() const {
  for (const auto& segment : std::span(segments_, segment_count_)) {
    if (segment.p_type == PT_GNU_RELRO)
      return {pointer<const char>(bias_ + segment.p_vaddr), segment.p_filesz};
  }
  return {};
}

std::string_view Module::interpreter() const {
  for (const auto& segment : std::span(segments_, segment_count_)) {
    if (segment.p_type == PT_INTERP) return pointer<const char>(bias_ + segment.p_vaddr);
  }
  return {};
}

void* next_definition(const char* symbol) {
  const ErrnoKeeper errno_keeper;
  if (void* next = dlsym(RTLD_NEXT, symbol)) return next;
  dlerror();
  return Module::defining(symbol).find(symbol);
}

}  // namespace opscope::capture
