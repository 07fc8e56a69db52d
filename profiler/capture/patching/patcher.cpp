// Patches x86-64 code. Every change is planned and checked before the first byte is written.

#include <Zydis/Zydis.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "profiler/capture/patching/patching.hpp"
#include "profiler/capture/support.hpp"

// Old headers lack it. An old kernel ignores it, and takes the address as a hint.
#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000
#endif

namespace opscope::patching {
namespace {

constexpr size_t kPageSize = 4096;
constexpr size_t kCacheLine = 64;
constexpr uint8_t kNearJump = 0xE9, kNearCall = 0xE8;
constexpr size_t kNearJumpSize = 5;

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

struct Instruction {
  uint8_t* at = nullptr;
  ZydisDecodedInstruction decoded{};

  uint8_t* end() const { return at + decoded.length; }
  /// Where a direct jump or call leads; null for any other instruction.
  const uint8_t* target() const {
    const auto& immediate = decoded.raw.imm[0];
    return immediate.is_relative != 0 ? end() + immediate.value.s : nullptr;
  }
  /// Whether it does the same at another address, and always goes on to the next.
  bool is_movable() const {
    const ZydisInstructionCategory category = decoded.meta.category;
    return (decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) == 0 &&
           decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE &&
           category != ZYDIS_CATEGORY_INTERRUPT && category != ZYDIS_CATEGORY_SYSCALL;
  }
};

/// False if some of the function is not code that the decoder knows.
template <typename Visit>
bool for_each_instruction(const Function& function, Visit visit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  const uint8_t* end = function.code + function.size;
  for (Instruction next{function.code}; next.at < end; next.at = next.end()) {
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, next.at, end - next.at,
                                                    &next.decoded))) {
      return false;
    }
    visit(next);
  }
  return true;
}

/// The whole instructions that a jump at the entry would overwrite; 0 if they cannot be moved.
size_t movable_prologue(const Function& function) {
  size_t length = 0;
  bool movable = true;
  const bool decoded = for_each_instruction(function, [&](const Instruction& instruction) {
    if (length < kNearJumpSize) {
      movable &= instruction.is_movable();
      length += instruction.decoded.length;
    }
    // A loop back into the prologue would land inside the jump, or pass the hook twice.
    const uint8_t* target = instruction.target();
    movable &= target < function.code || target >= function.code + length;
  });
  return decoded && movable && length >= kNearJumpSize ? length : 0;
}

/// A free page within reach of a 32-bit displacement from `code`, or null.
uint8_t* map_page_near(const uint8_t* code) {
  constexpr intptr_t kStride = 1 << 20, kReach = 1536 * kStride;
  const auto origin = static_cast<intptr_t>(address_of(code) / kPageSize * kPageSize);
  // Below first: above a program lies the room that its heap grows into.
  for (const intptr_t direction : {-1, 1}) {
    for (intptr_t distance = kStride; distance < kReach; distance += kStride) {
      if (origin + direction * distance < kStride) break;
      void* wanted = reinterpret_cast<void*>(origin + direction * distance);
      void* page = mmap(wanted, kPageSize, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
      if (page == wanted) return static_cast<uint8_t*>(page);
      if (page != MAP_FAILED) munmap(page, kPageSize);
    }
  }
  return nullptr;
}

/// The stubs that lead to hooks, and the stores that will lead the library to the stubs.
class Plan {
 public:
  explicit Plan(uint8_t* page) : page_(page), next_(page) {}

  bool add(const EntryPatch& patch) {
    const size_t moved = movable_prologue(patch.function);
    if (moved == 0) return false;
    *patch.original = next_;
    emit(patch.function.code, moved);
    emit_far_jump(patch.function.code + moved);
    return add_store(patch.function.code, kNearJump, emit_far_jump(patch.hook));
  }

  bool add(const CallPatch& patch) {
    const uint8_t* stub = emit_far_jump(patch.hook);
    bool fits = true;
    const bool decoded = for_each_instruction(patch.caller, [&](const Instruction& call) {
      // The linker leaves a prefix on a call that it has made direct.
      uint8_t* opcode = call.end() - kNearJumpSize;
      if (call.target() != patch.callee || *opcode != kNearCall) return;
      const bool straddles =
          address_of(opcode + 1) / kCacheLine != address_of(call.end() - 1) / kCacheLine;
      if (!straddles || !patch.may_be_running) fits &= add_store(opcode, kNearCall, stub);
    });
    return decoded && fits;
  }

  bool carry_out() const {
    // The code stays executable throughout, since other threads may be running it.
    const bool writable = mprotect(page_, kPageSize, PROT_READ | PROT_EXEC) == 0 &&
                          protect_code(PROT_READ | PROT_WRITE | PROT_EXEC);
    for (size_t i = 0; writable && i < store_count_; ++i) {
      const Store& store = stores_[i];
      std::memcpy(store.at + 1, &store.displacement, sizeof store.displacement);
      store.at[0] = store.opcode;
    }
    protect_code(PROT_READ | PROT_EXEC);
    return writable;
  }

 private:
  struct Store {
    uint8_t* at;
    uint8_t opcode;
    int32_t displacement;
  };

  void emit(const void* bytes, size_t size) {
    std::memcpy(next_, bytes, size);
    next_ += size;
  }

  const uint8_t* emit_far_jump(const void* target) {
    constexpr std::array<uint8_t, 6> kJumpThroughNextWord{0xFF, 0x25, 0, 0, 0, 0};
    const uint8_t* jump = next_;
    emit(kJumpThroughNextWord.data(), kJumpThroughNextWord.size());
    emit(static_cast<const void*>(&target), sizeof target);
    return jump;
  }

  bool add_store(uint8_t* at, uint8_t opcode, const uint8_t* target) {
    const auto distance =
        static_cast<intptr_t>(address_of(target) - address_of(at + kNearJumpSize));
    if (store_count_ == stores_.size() || distance != static_cast<int32_t>(distance)) return false;
    stores_[store_count_++] = {at, opcode, static_cast<int32_t>(distance)};
    return true;
  }

  bool protect_code(int protection) const {
    bool done = true;
    for (const Store& store : std::span(stores_.data(), store_count_)) {
      const size_t into_page = address_of(store.at) % kPageSize;
      done &= mprotect(store.at - into_page, into_page + kNearJumpSize, protection) == 0;
    }
    return done;
  }

  uint8_t* page_;
  uint8_t* next_;
  std::array<Store, 64> stores_{};
  size_t store_count_ = 0;
};

}  // namespace

OPSCOPE_EXPORT Outcome opscope_apply_patches(const EntryPatch* entries, size_t entry_count,
                                             const CallPatch* calls, size_t call_count) {
  constexpr size_t kLargestStub = 64;
  if (entry_count == 0 || (entry_count + call_count) * kLargestStub > kPageSize)
    return Outcome::UnknownCode;
  uint8_t* page = map_page_near(entries[0].function.code);
  if (page == nullptr) return Outcome::NoMemoryNearby;
  Plan plan(page);
  bool planned = true;
  for (const EntryPatch& patch : std::span(entries, entry_count))
    planned &= patch.function.code == nullptr || plan.add(patch);
  for (const CallPatch& patch : std::span(calls, call_count))
    planned &= patch.caller.code == nullptr || plan.add(patch);
  if (planned && plan.carry_out()) return Outcome::Done;
  munmap(page, kPageSize);
  return planned ? Outcome::NotWritable : Outcome::UnknownCode;
}

}  // namespace opscope::patching
