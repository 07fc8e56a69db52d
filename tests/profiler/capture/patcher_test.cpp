// The patcher, on functions whose every instruction is known.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "profiler/capture/patching/patching.hpp"

#define FUNCTION(name, body) \
  extern "C" int name(int);  \
  __asm__(".text\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name ", . - " #name)

FUNCTION(add_one, "push %rbp; mov %rsp, %rbp; lea 1(%rdi), %eax; pop %rbp; ret");
FUNCTION(twice, "push %rbp; mov %rsp, %rbp; lea (%rdi,%rdi), %eax; pop %rbp; ret");
FUNCTION(calls_twice,
         "push %rbp; mov %rsp, %rbp; call twice; mov %eax, %edi; addr32 call twice; pop %rbp; ret");
FUNCTION(untouched, "push %rbp; mov %rsp, %rbp; mov %edi, %eax; pop %rbp; ret");
FUNCTION(relative_start, "lea relative_start(%rip), %rax; mov %edi, %eax; ret");
FUNCTION(too_short, "mov %edi, %eax; ret");
FUNCTION(loops_into_start, "xor %eax, %eax; 1: add $2, %eax; dec %edi; jnz 1b; ret");
FUNCTION(not_code, "push %rbp; mov %rsp, %rbp; nop; .byte 0x06");

namespace opscope::patching {
namespace {

template <typename Type>
Type* exported(const char* name) {
  return reinterpret_cast<Type*>(dlsym(dlopen(PATCHER, RTLD_NOW), name));
}

Outcome find(Function& function, const char* path = "/proc/self/exe") {
  return exported<FindFunctions>("opscope_find_functions")(path, _r_debug.r_map->l_addr, &function,
                                                           1);
}

Function found(const char* symbol) {
  Function function{symbol};
  EXPECT_EQ(find(function), Outcome::Done);
  return function;
}

int (*original)(int) = nullptr;
EntryPatch tenfold(const Function& function) {
  return {function, reinterpret_cast<void*>(+[](int value) { return 10 * original(value); }),
          reinterpret_cast<void**>(&original)};
}

Outcome apply(const std::vector<EntryPatch>& entries, const std::vector<CallPatch>& calls = {}) {
  return exported<ApplyPatches>("opscope_apply_patches")(entries.data(), entries.size(),
                                                         calls.data(), calls.size());
}

TEST(Patcher, HooksAnEntryAndACall) {
  const CallPatch call{found("calls_twice"), found("twice").code,
                       reinterpret_cast<void*>(+[](int value) { return twice(value) + 1; })};
  ASSERT_EQ(apply({tenfold(found("add_one"))}, {call}), Outcome::Done);
  EXPECT_EQ(add_one(4), 50);
  EXPECT_EQ(calls_twice(4), 19);
  EXPECT_EQ(twice(4), 8);
  Function again{"add_one"};
  EXPECT_EQ(find(again), Outcome::FileDiffers);
}

TEST(Patcher, OneDoubtfulPrologueLeavesEverythingAlone) {
  for (const char* name : {"relative_start", "too_short", "loops_into_start", "not_code"}) {
    EXPECT_EQ(apply({tenfold(found("untouched")), tenfold(found(name))}), Outcome::UnknownCode)
        << name;
    EXPECT_EQ(untouched(4), 4);
  }
}

TEST(Patcher, LeavesCodeThatCannotBeMadeWritable) {
  const Function model = found("untouched");
  char path[] = "code-XXXXXX";
  const int file = mkstemp(path);
  ASSERT_EQ(write(file, model.code, model.size), static_cast<ssize_t>(model.size));
  FILE* read_only = std::fopen(path, "r");
  unlink(path);
  void* code = mmap(nullptr, model.size, PROT_READ | PROT_EXEC, MAP_SHARED, fileno(read_only), 0);
  ASSERT_NE(code, MAP_FAILED);
  EXPECT_EQ(apply({tenfold({"", static_cast<uint8_t*>(code), model.size})}), Outcome::NotWritable);
  EXPECT_EQ(reinterpret_cast<int (*)(int)>(code)(4), 4);
}

TEST(Patcher, SaysWhyAFileIsOfNoUse) {
  Function function{"untouched"};
  EXPECT_EQ(find(function, "/bin/sh"), Outcome::Stripped);
  EXPECT_EQ(find(function, "/etc/passwd"), Outcome::UnreadableFile);
  EXPECT_EQ(function.code, nullptr);
}

}  // namespace
}  // namespace opscope::patching
