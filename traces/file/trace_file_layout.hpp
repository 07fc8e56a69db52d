#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace opscope::trace_file {

constexpr std::string_view kMagic = "\x89OPSCOPE";
constexpr size_t kHeaderBytes = kMagic.size() + 4;
/// Stored size, raw size and checksum, four bytes each.
constexpr size_t kBlockHeaderBytes = 12;
constexpr size_t kLargestBlock = size_t{64} << 20U;

enum class Section : uint8_t {
  Run = 1,
  Environment,
  Warning,
  Process,
  Thread,
  Descriptor,
  Label,
  BufferSet,
  Events,
  End,
  Ukernels,
  Untimed,
  Note,
  Sample,
  Pool,
  Loads,
  Frame,
  Ticks,
  Clocks,
  Calls,
};

/// Before the name of an environment variable, among the facts.
constexpr std::string_view kVariablePrefix = "env.";

constexpr uint64_t kHasClock = 1;
constexpr uint64_t kHasCreations = 2;
constexpr uint64_t kLacksExecutions = 4;
constexpr uint64_t kHasReordersAlone = 8;

inline uint32_t checksum(std::string_view bytes) {
  return static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace opscope::trace_file
