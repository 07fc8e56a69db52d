#include "traces/support/stored_numbers.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "traces/support/error.hpp"
#include "traces/support/output_file.hpp"
#include "traces/support/terminal.hpp"
#include "traces/support/text.hpp"

namespace opscope {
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

StoredNumbers::StoredNumbers(const std::string& name, const std::string& key) {
  if (cache_folder().empty()) return;
  path_ = cache_folder() /
          (name + '-' + digest(fmt::format("{} {} {}", OPSCOPE_VERSION, processor(), key)));
}

bool StoredNumbers::can_store() const {
  const auto folder = std::filesystem::path(path_).parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  return access(folder.c_str(), W_OK) == 0;
}

std::optional<std::vector<double>> StoredNumbers::load(size_t count) const {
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

void StoredNumbers::store(const std::vector<double>& numbers) const {
  if (path_.empty()) return;
  std::vector<std::string> words;
  for (const double number : numbers) words.push_back(fmt::format("{}", number));
  const std::string line = join(words, " ");
  try {
    can_store();
    OutputFile file(path_);
    file.write(digest(line) + '\n' + line + '\n');
    file.commit();
  } catch (const Error& error) {
    tell(fmt::format("warning: the measurements are not kept: {}", error.what()));
  }
}

}  // namespace opscope
