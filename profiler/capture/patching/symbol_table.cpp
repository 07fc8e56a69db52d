#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "profiler/capture/patching/patching.hpp"
#include "profiler/capture/support.hpp"

namespace opscope::patching {
namespace {

class MappedFile {
 public:
  explicit MappedFile(const char* path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return;
    if (struct stat status{}; fstat(file, &status) == 0) {
      void* bytes = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
      if (bytes != MAP_FAILED) bytes_ = {static_cast<char*>(bytes), size_t(status.st_size)};
    }
    close(file);
  }
  ~MappedFile() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  /// Empty if the range is not inside the file.
  template <typename Type>
  std::span<const Type> at(uint64_t offset, uint64_t count) const {
    if (offset > bytes_.size() || count > (bytes_.size() - offset) / sizeof(Type)) return {};
    return {reinterpret_cast<const Type*>(bytes_.data() + offset), count};
  }

  /// PyTorch's names take 75 MB, which must not count toward the program's peak memory.
  void release_pages() const { madvise(bytes_.data(), bytes_.size(), MADV_DONTNEED); }

 private:
  std::span<char> bytes_;
};

/// Reads memory through a pipe, since a replaced file's address may not be mapped at all.
bool memory_holds(const uint8_t* address, std::span<const uint8_t> expected) {
  int ends[2];
  if (expected.empty() || pipe2(ends, O_CLOEXEC) != 0) return false;
  bool same = true;
  for (uint8_t piece[1024]; same && !expected.empty();) {
    const auto size = static_cast<ssize_t>(std::min(expected.size(), sizeof piece));
    same = write(ends[1], address, size) == size && read(ends[0], piece, size) == size &&
           std::memcmp(piece, expected.data(), size) == 0;
    address += size;
    expected = expected.subspan(size);
  }
  close(ends[0]);
  close(ends[1]);
  return same;
}

}  // namespace

OPSCOPE_EXPORT Outcome opscope_find_functions(const char* path, uintptr_t bias, Function* functions,
                                              size_t count) {
  const MappedFile file(path);
  const auto header = file.at<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0)
    return Outcome::UnreadableFile;
  const auto sections = file.at<Elf64_Shdr>(header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, uint32_t{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return Outcome::Stripped;
  const auto symbols = file.at<Elf64_Sym>(table->sh_offset, table->sh_size / sizeof(Elf64_Sym));
  const auto names =
      file.at<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  if (names.empty() || names.back() != '\0') return Outcome::UnreadableFile;

  constexpr size_t kSymbolsBetweenReleases = 16384;
  size_t visited = 0;
  for (const Elf64_Sym& symbol : symbols) {
    if (++visited % kSymbolsBetweenReleases == 0) file.release_pages();
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_name >= names.size() ||
        symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= sections.size()) {
      continue;
    }
    for (Function& function : std::span(functions, count)) {
      if (std::strcmp(&names[symbol.st_name], function.symbol) != 0) continue;
      auto* code = reinterpret_cast<uint8_t*>(bias + symbol.st_value);
      // Two copies of oneDNN in one file: there is no telling which is which.
      if (function.code != nullptr && function.code != code) return Outcome::UnknownCode;
      const Elf64_Shdr& section = sections[symbol.st_shndx];
      const uint64_t offset = section.sh_offset + (symbol.st_value - section.sh_addr);
      if (!memory_holds(code, file.at<uint8_t>(offset, symbol.st_size)))
        return Outcome::FileDiffers;
      function.code = code;
      function.size = symbol.st_size;
    }
  }
  return Outcome::Done;
}

}  // namespace opscope::patching
