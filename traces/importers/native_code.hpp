#pragma once

// The code of a recorded process, read from its libraries' files after the fact.

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "traces/file/spool_layout.hpp"

namespace opscope::spool {

/// An ELF file. One that cannot be read has no bytes and no functions.
class ObjectFile {
 public:
  explicit ObjectFile(const std::string& path);
  ~ObjectFile();
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;

  /// Without its folder.
  const std::string& name() const { return name_; }
  /// From that address, as the file counts them, to the end of its segment.
  std::string_view bytes_at(uint64_t address) const;
  /// The address of its start. It is 0 unless the file must be loaded at a fixed place.
  uint64_t first_page() const {
    return segments_.empty() ? 0 : segments_[0].address & ~uint64_t{4095};
  }
  /// The address of its .eh_frame_hdr, or 0.
  uint64_t unwind_table() const { return unwind_table_; }
  /// Without its parameters; empty if no symbol covers the address.
  std::string function_at(uint64_t address);

 private:
  struct Extent {
    uint64_t address = 0;
    std::string_view bytes;
  };
  struct Symbol {
    uint64_t address = 0, size = 0;
    std::string_view name_and_rest;
  };
  void read_symbols();

  std::string name_;
  std::string_view file_;
  std::vector<Extent> segments_;
  uint64_t unwind_table_ = 0;
  bool has_read_symbols_ = false;
  std::vector<Symbol> symbols_;
};

/// The libraries of one process, by address.
class NativeCode {
 public:
  struct Place {
    ObjectFile* file = nullptr;  ///< null in generated code
    uint64_t address = 0;        ///< as the file counts them
  };

  void add(const ModuleRecord& module, ObjectFile& file) {
    modules_[module.begin] = {module, &file};
  }
  Place place_of(uint64_t address) const;

 private:
  std::map<uint64_t, std::pair<ModuleRecord, ObjectFile*>> modules_;
};

}  // namespace opscope::spool
