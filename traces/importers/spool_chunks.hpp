#pragma once

// The spool's files, and the chunks and records in them.

#include <filesystem>
#include <functional>
#include <vector>

#include "traces/file/spool_layout.hpp"

namespace opscope::spool {

/// Parents come before their children.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder,
                                            std::string_view extension);

using ChunkVisitor = std::function<void(const ChunkHeader& header, std::string_view records)>;
void for_each_chunk(const std::vector<std::filesystem::path>& files, uint64_t magic,
                    const ChunkVisitor& visit);

/// Takes the first record off the rest. Empty at the end.
std::string_view take_record(std::string_view& records);

}  // namespace opscope::spool
