#include "traces/importers/spool_chunks.hpp"

#include <fstream>

#include <utility>
#include "traces/importers/spool_records.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::spool {

std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            std::string_view extension) {
  std::vector<std::filesystem::path> files;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().extension() == extension && is_regular_file(entry.symlink_status()))
      files.push_back(entry.path());
  }
  // A name ends in its start time.
  std::ranges::sort(files, {}, [](const std::filesystem::path& path) {
    const std::string stem = path.stem();
    return parse_integer(stem.substr(stem.find('-') + 1)).value_or(0);
  });
  return files;
}

void for_each_chunk(const std::vector<std::filesystem::path>& files, uint64_t magic,
                    const ChunkVisitor& visit) {
  constexpr uint32_t kLargestChunk = 64 * kChunkUnit;
  std::string chunk;
  for (const auto& path : files) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot open {}: {}", path.string(), std::strerror(errno));
    for (chunk.resize(kChunkUnit); file.read(chunk.data(), kChunkUnit); chunk.resize(kChunkUnit)) {
      // A thread that was killed while it claimed a chunk leaves zeros.
      const auto header = as<ChunkHeader>(chunk);
      if ((header.magic != kMagic && header.magic != kSamplingMagic) || header.size < kChunkUnit ||
          header.size > kLargestChunk)
        continue;
      if (header.magic != magic) {
        file.seekg(header.size - kChunkUnit, std::ios::cur);
        continue;
      }
      chunk.resize(header.size);
      file.read(chunk.data() + kChunkUnit, header.size - kChunkUnit);
      visit(header, trailer<ChunkHeader>(chunk));
    }
  }
}

std::string_view take_record(std::string_view& records) {
  const auto header = as<RecordHeader>(records);
  if (header.size < sizeof header || header.size > records.size()) return {};
  return std::exchange(records, records.substr(header.size)).substr(0, header.size);
}

}  // namespace opscope::spool
