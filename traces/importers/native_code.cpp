#include "traces/importers/native_code.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "traces/importers/spool_records.hpp"

namespace opscope::spool {
namespace {

std::string_view part_of(std::string_view bytes, uint64_t offset, uint64_t size = UINT64_MAX) {
  return bytes.substr(std::min<uint64_t>(offset, bytes.size()), size);
}

std::string_view mapped_file(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return {};
  struct stat status{};
  const auto size = static_cast<size_t>(
      fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0);
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return bytes != MAP_FAILED ? std::string_view(static_cast<char*>(bytes), size)
                             : std::string_view();
}

/// "void at::f<int>(long) [clone .cold]" becomes "at::f".
std::string plain_function_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  if (!demangled) return symbol;
  std::string name;
  int depth = 0;
  for (const char c : std::string_view(demangled.get())) {
    const bool opens = c == '<' || c == '(' || c == '[', closes = c == '>' || c == ')' || c == ']';
    if (depth == 0 && !opens) name += c;
    depth = std::max(depth + (opens ? 1 : closes ? -1 : 0), 0);
  }
  while (name.ends_with(' ') || name.ends_with(" const")) name.resize(name.rfind(' '));
  return name.substr(name.rfind(' ') + 1);
}

}  // namespace

ObjectFile::ObjectFile(const std::string& path)
    : name_(path.substr(path.rfind('/') + 1)), file_(mapped_file(path)) {
  if (!file_.starts_with(ELFMAG)) return;
  const auto header = as<Elf64_Ehdr>(file_);
  for (size_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = as<Elf64_Phdr>(part_of(file_, header.e_phoff + i * sizeof(Elf64_Phdr)));
    if (segment.p_type == PT_GNU_EH_FRAME) unwind_table_ = segment.p_vaddr;
    if (segment.p_type == PT_LOAD)
      segments_.push_back({segment.p_vaddr, part_of(file_, segment.p_offset, segment.p_filesz)});
  }
}

ObjectFile::~ObjectFile() {
  if (!file_.empty()) munmap(const_cast<char*>(file_.data()), file_.size());
}

std::string_view ObjectFile::bytes_at(uint64_t address) const {
  for (const Extent& segment : segments_) {
    if (address - segment.address < segment.bytes.size())
      return segment.bytes.substr(address - segment.address);
  }
  return "";
}

void ObjectFile::read_symbols() {
  has_read_symbols_ = true;
  if (segments_.empty()) return;
  const auto header = as<Elf64_Ehdr>(file_);
  const auto section = [&](size_t index) {
    return as<Elf64_Shdr>(part_of(file_, header.e_shoff + index * sizeof(Elf64_Shdr)));
  };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    const std::string_view names =
        part_of(file_, section(table.sh_link).sh_offset, section(table.sh_link).sh_size);
    for (std::string_view rest = part_of(file_, table.sh_offset, table.sh_size); !rest.empty();
         rest = trailer<Elf64_Sym>(rest)) {
      const auto symbol = as<Elf64_Sym>(rest);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0)
        symbols_.push_back({symbol.st_value, symbol.st_size, part_of(names, symbol.st_name)});
    }
  }
  std::ranges::sort(symbols_, {}, &Symbol::address);
}

std::string ObjectFile::function_at(uint64_t address) {
  if (!has_read_symbols_) read_symbols();
  const auto later = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (later == symbols_.begin() || address - later[-1].address >= later[-1].size) return {};
  const std::string_view name = later[-1].name_and_rest;
  return plain_function_name(std::string(name.substr(0, name.find('\0'))));
}

NativeCode::Place NativeCode::place_of(uint64_t address) const {
  const auto later = modules_.upper_bound(address);
  if (later == modules_.begin()) return {};
  const auto& [module, file] = std::prev(later)->second;
  return address < module.end ? Place{file, address - module.begin + file->first_page()} : Place();
}

}  // namespace opscope::spool
