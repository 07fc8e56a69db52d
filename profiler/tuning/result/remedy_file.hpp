#pragma once

// The JSON file that `tune` writes and `apply` reads. It holds ids and numbers, and never code.

#include <set>

#include "profiler/tuning/result/tuning.hpp"

namespace opscope::tuning {

struct RemedyFile {
  Choices remedies;
  std::set<std::string> allowed;     ///< the assuming remedies that the user has agreed to
  std::optional<double> similarity;  ///< that approximate remedies are held to
  /// What they were tuned on. The versions are by the frameworks' Python modules.
  std::string cpu;
  std::map<std::string, std::string> versions;
};

RemedyFile remedy_file_of(const Tuning& tuning);
std::string encode_remedy_file(const RemedyFile& file);
/// Throws unless every remedy is one that this opscope can apply, and every key one that it knows.
RemedyFile read_remedy_file(const std::string& path);
/// Whether it is meant as one, even if it has a mistake in it.
bool is_remedy_file(const std::string& path);

}  // namespace opscope::tuning
