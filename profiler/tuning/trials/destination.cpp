#include "profiler/tuning/trials/destination.hpp"

#include <algorithm>

#include "profiler/tuning/result/remedy_file.hpp"
#include "profiler/tuning/result/tuning_folder.hpp"
#include "traces/support/input.hpp"
#include "traces/support/output_file.hpp"

namespace opscope::tuning {
namespace {

namespace fs = std::filesystem;

/// An earlier tuning's file may be replaced, and no other.
void check_replaceable(const std::string& path) {
  std::error_code ignored;
  if (path.empty() || path == "-" ||
      (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)))
    throw Error("-o: name a file");
  const OutputFile can_be_written(path);
  if (!fs::exists(path, ignored) || fs::is_empty(path, ignored)) return;
  if (!is_remedy_file(path))
    throw Error("{} is no file of remedies, and would be replaced; choose another name for -o",
                path);
}

launch::LockedFolder lock_beside(const std::string& remedy_file) {
  check_replaceable(remedy_file);
  const fs::path path = fs::absolute(remedy_file);
  auto folder =
      launch::LockedFolder::claim(path.parent_path() / ("." + path.filename().string() + ".new"));
  if (!folder)
    throw Error("another tuning is writing {}; wait for it, or choose another name for -o",
                remedy_file);
  return std::move(*folder);
}

}  // namespace

TuningDestination::TuningDestination(std::string remedy_file)
    : remedy_file_(std::move(remedy_file)),
      aside_(lock_beside(remedy_file_)),
      folder_(tuning_folder(remedy_file_)) {}

bool TuningDestination::has_earlier_tuning() const {
  std::error_code ignored;
  return fs::exists(remedy_file_, ignored) && !fs::is_empty(remedy_file_, ignored);
}

void TuningDestination::store(const std::string& remedies, const std::string& result,
                              const std::map<std::string, std::string>& files) const {
  // Something may have taken the name while the tuning ran.
  const fs::path folder = tuning_folder(remedy_file_), staged = aside_.path() / "folder";
  const std::vector<std::string> earlier = files_of_tuning(folder);
  std::vector<std::string> names;
  const auto stage = [&](const std::string& name, std::string_view bytes) {
    if (fs::exists(fs::symlink_status(folder / name)) && std::ranges::count(earlier, name) == 0)
      return;
    try {
      OutputFile file(staged / name);
      file.write(bytes);
      file.commit();
    } catch (const WriteError& error) {
      throw WriteError(folder / name, error.code);
    }
    fs::permissions(staged / name, fs::perms::owner_read | fs::perms::owner_write);
    names.push_back(name);
  };
  if (std::error_code error; !fs::create_directory(staged, aside_.path(), error))
    throw WriteError(folder, error.value());
  for (const auto& [name, path] : files)
    stage(name, Input(path, Input::Encoding::Binary).read_all());
  stage(kTuningResultName, result);
  std::string list = fs::path(remedy_file_).filename().string() + '\0';
  for (const std::string& name : names) list += name + '\0';
  stage(kTuningListName, list);
  OutputFile file(remedy_file_);
  file.write(remedies);
  file.flush();

  if (earlier.empty()) {
    fs::rename(staged, folder);
  } else {
    // File by file, since the folder may hold a user's too. The list goes first, so that a move
    // that cannot work removes nothing. Without its result, the folder reads as no tuning.
    fs::rename(staged / names.back(), folder / names.back());
    names.pop_back();
    fs::remove(folder / kTuningResultName);
    for (const std::string& name : earlier) {
      if (name != kTuningListName) fs::remove(folder / name);
    }
    for (const std::string& name : names) fs::rename(staged / name, folder / name);
    std::error_code is_anothers;
    fs::permissions(folder, fs::perms::owner_all, is_anothers);
  }
  file.commit();
}

}  // namespace opscope::tuning
