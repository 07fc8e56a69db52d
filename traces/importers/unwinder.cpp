#include "traces/importers/unwinder.hpp"

#include "traces/importers/spool_records.hpp"

#ifdef __x86_64__

#include <libunwind.h>

// libunwind exports this for unwinding another process, and declares it in no header.
extern "C" int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t*,
                                                  unw_proc_info_t*, int, void*);

namespace opscope::spool {
namespace {

struct StoppedThread {
  const NativeCode& code;
  uint64_t address;
  const Registers& registers;
  std::string_view stack;
};

int find_function(unw_addr_space_t space, unw_word_t address, unw_proc_info_t* info,
                  int needs_rules, void* thread) {
  /// The form that every linker gives .eh_frame_hdr: a sorted table of pairs of 32-bit offsets.
  struct TableHeader {
    uint32_t version_and_encodings, frames, entries;
  };
  constexpr uint32_t kUsualEncodings = 0x3B03'1B01;
  const auto [file, own_address] = static_cast<StoppedThread*>(thread)->code.place_of(address);
  if (file == nullptr || file->unwind_table() == 0) return -UNW_ESTOPUNWIND;
  const auto header = as<TableHeader>(file->bytes_at(file->unwind_table()));
  if (header.version_and_encodings != kUsualEncodings) return -UNW_ESTOPUNWIND;
  const uint64_t start = address - own_address + file->unwind_table();
  unw_dyn_info_t table{};
  table.start_ip = address;
  table.end_ip = address + 1;
  table.format = UNW_INFO_FORMAT_REMOTE_TABLE;
  table.u.rti = {0, start, header.entries, start + sizeof header};
  return UNW_OBJ(dwarf_search_unwind_table)(space, address, &table, info, needs_rules, thread);
}

int read_word(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* word, int writes,
              void* argument) {
  const auto& thread = *static_cast<StoppedThread*>(argument);
  std::string_view bytes;
  if (const uint64_t offset = address - thread.registers.rsp; offset < thread.stack.size()) {
    bytes = thread.stack.substr(offset);
  } else if (const auto [file, own_address] = thread.code.place_of(address); file != nullptr) {
    bytes = file->bytes_at(own_address);
  }
  if (writes != 0 || bytes.empty()) return -UNW_EINVAL;
  *word = as<unw_word_t>(bytes);
  return 0;
}

int read_register(unw_addr_space_t /*space*/, unw_regnum_t name, unw_word_t* word, int /*writes*/,
                  void* argument) {
  const auto& thread = *static_cast<StoppedThread*>(argument);
  switch (name) {
    case UNW_X86_64_RIP: *word = thread.address; return 0;
    case UNW_X86_64_RSP: *word = thread.registers.rsp; return 0;
    case UNW_X86_64_RBP: *word = thread.registers.rbp; return 0;
    case UNW_X86_64_RBX: *word = thread.registers.rbx; return 0;
    case UNW_X86_64_R12: *word = thread.registers.r12; return 0;
    case UNW_X86_64_R13: *word = thread.registers.r13; return 0;
    case UNW_X86_64_R14: *word = thread.registers.r14; return 0;
    case UNW_X86_64_R15: *word = thread.registers.r15; return 0;
    default: return -UNW_EBADREG;
  }
}

}  // namespace

Unwinder::Unwinder(const NativeCode& code) : code_(&code) {
  unw_accessors_t accessors{};
  accessors.find_proc_info = find_function;
  accessors.put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {};
  accessors.get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) {
    return -int{UNW_ENOINFO};
  };
  accessors.access_mem = read_word;
  accessors.access_reg = read_register;
  unw_addr_space_t space = unw_create_addr_space(&accessors, 0);
  if (space == nullptr) throw std::bad_alloc();
  unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
  address_space_ = space;
}

Unwinder::~Unwinder() { unw_destroy_addr_space(static_cast<unw_addr_space_t>(address_space_)); }

std::vector<uint64_t> Unwinder::unwind(uint64_t address, const Registers& registers,
                                       std::string_view stack) const {
  constexpr size_t kDeepest = 64;
  StoppedThread thread{*code_, address, registers, stack};
  std::vector<uint64_t> addresses{address};
  unw_cursor_t cursor;
  if (code_->place_of(address).file == nullptr ||
      unw_init_remote(&cursor, static_cast<unw_addr_space_t>(address_space_), &thread) != 0)
    return addresses;
  for (unw_word_t next = 0; addresses.size() < kDeepest && unw_step(&cursor) > 0 &&
                            unw_get_reg(&cursor, UNW_REG_IP, &next) == 0 &&
                            code_->place_of(next).file != nullptr;)
    addresses.push_back(next - 1);  // a call may be the last thing in its function
  return addresses;
}

}  // namespace opscope::spool

#else

namespace opscope::spool {

// Only x86-64 takes ticks.
Unwinder::Unwinder(const NativeCode& code) : code_(&code) {}
Unwinder::~Unwinder() = default;
std::vector<uint64_t> Unwinder::unwind(uint64_t address, const Registers&, std::string_view) const {
  return {address};
}

}  // namespace opscope::spool

#endif
