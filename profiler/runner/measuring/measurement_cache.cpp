#include "profiler/runner/measuring/measurement_cache.hpp"

#include <omp.h>

#include <filesystem>
#include <fstream>

#include "profiler/runner/engine/library.hpp"
#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope::runner {
namespace {

std::string digest(const std::string& text) {
  return fmt::format("{:016x}", std::hash<std::string>()(text));
}

/// What names the processor, on x86 and on Arm.
std::string processor() {
  std::ifstream info("/proc/cpuinfo");
  std::string facts;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* key : {"model", "cpu family", "cache size", "CPU implementer", "CPU part"}) {
      if (line.starts_with(key)) facts += line;
    }
  }
  return facts;
}

std::filesystem::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return std::filesystem::path(cache) / "opscope";
  const char* home = std::getenv("HOME");
  return home != nullptr && *home == '/' ? std::filesystem::path(home) / ".cache/opscope" : "";
}

}  // namespace

MeasurementCache::MeasurementCache(const std::string& work) {
  if (cache_folder().empty()) return;
  path_ = cache_folder() /
          fmt::format(
              "onednn-{}-threads-{}-{}", onednn_version(), omp_get_max_threads(),
              digest(fmt::format("{} {} {} {}", OPSCOPE_VERSION, processor(), onednn_isa(), work)));
}

std::optional<std::vector<double>> MeasurementCache::load(size_t count) const {
  std::ifstream file(path_);
  if (!file) return std::nullopt;
  std::string check, line;
  std::getline(std::getline(file, check), line);
  std::vector<double> numbers;
  for (const std::string_view word : split(line, ' '))
    numbers.push_back(parse_number(word).value_or(0));
  if (check == digest(line) && numbers.size() == count) return numbers;
  tell(fmt::format("warning: {} is damaged, so it is measured again", path_));
  return std::nullopt;
}

void MeasurementCache::store(const std::vector<double>& numbers) const {
  if (path_.empty()) return;
  std::vector<std::string> words;
  for (const double number : numbers) words.push_back(fmt::format("{}", number));
  const std::string line = join(words, " ");
  try {
    std::error_code ignored;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), ignored);
    OutputFile file(path_);
    file.write(digest(line) + '\n' + line + '\n');
    file.commit();
  } catch (const Error& error) {
    tell(fmt::format("warning: the measurements are not kept: {}", error.what()));
  }
}

}  // namespace opscope::runner
