#pragma once

// The JSON file that `tune` writes and `apply` reads. It holds ids and numbers, and never code.

#include "profiler/remedies/remedy.hpp"

namespace opscope::launch {

struct RemedyFile {
  std::vector<remedies::Choice> remedies;
  /// What they were tuned on. The versions are by the frameworks' Python modules.
  std::string cpu;
  std::map<std::string, std::string> versions;
};

std::string encode_remedy_file(const RemedyFile& file);
/// Throws unless every remedy is one that this opscope can apply.
RemedyFile read_remedy_file(const std::string& path);

}  // namespace opscope::launch
