#include "profiler/cli/spool_folder.hpp"

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "traces/error.hpp"
#include "traces/importers/spool.hpp"
#include "traces/text.hpp"

namespace opscope::cli {

namespace fs = std::filesystem;

SpoolFolder::SpoolFolder(bool with_dispatch) {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
  path_ = parent / "opscope-XXXXXX";
  const auto size_handler = std::signal(SIGXFSZ, SIG_IGN);
  if (mkdtemp(path_.data()) == nullptr) {
    setup_errno_ = errno;
  } else {
    const spool::Control control{spool::kMagic, with_dispatch ? 0U : 1U, 0, 0};
    std::ofstream file(fs::path(path_) / spool::kControlName, std::ios::binary);
    if (!file.write(reinterpret_cast<const char*>(&control), sizeof control).flush())
      setup_errno_ = errno;
  }
  std::signal(SIGXFSZ, size_handler);
  // A disk that is full already is no reason to stop the program either.
  if (setup_errno_ != 0 && setup_errno_ != ENOSPC && setup_errno_ != EDQUOT &&
      setup_errno_ != EFBIG) {
    throw Error("cannot make a temporary folder in {}: {}; set TMPDIR", parent.string(),
                std::strerror(setup_errno_));
  }
  if (setup_errno_ != 0) remove();
}

spool::Control SpoolFolder::control() const {
  spool::Control control{.write_errno = setup_errno_};
  std::ifstream(fs::path(path_) / spool::kControlName, std::ios::binary)
      .read(reinterpret_cast<char*>(&control), sizeof control);
  return control;
}

std::string SpoolFolder::listable(const std::string& path) const {
  const auto splits = [](const std::string& text) {
    return text.find_first_of(" :") != std::string::npos;
  };
  if (!splits(path)) return path;
  const fs::path link = fs::path(path_) / fs::path(path).filename();
  if (splits(link))
    throw Error("LD_PRELOAD cannot name {}: set TMPDIR to a path with no blank or colon", path);
  fs::create_symlink(path, link);
  return link;
}

SpoolFolder::Unfinished SpoolFolder::unfinished_processes() const {
  Unfinished unfinished;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    if (entry.path().extension() != ".live") continue;
    const std::string pid = entry.path().stem();
    std::string status;
    std::getline(std::ifstream("/proc/" + pid + "/stat"), status);
    (status.empty() || contains(status, ") Z ") ? unfinished.killed : unfinished.running)
        .push_back(pid);
  }
  return unfinished;
}

void SpoolFolder::share_with_outer_recording() const {
  const char* outer = std::getenv(spool::kFolderVariable);
  if (outer == nullptr || !is_spool(outer)) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path_, ignored)) {
    if (entry.path().extension() == ".spool") fs::copy(entry.path(), outer);
  }
}

void SpoolFolder::remove() const {
  if (std::error_code ignored; !kept_) fs::remove_all(path_, ignored);
}

}  // namespace opscope::cli
