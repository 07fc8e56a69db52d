#include "profiler/launch/spool_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstring>
#include <filesystem>
#include <random>

#include "traces/importers/spool.hpp"
#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace opscope::launch {

namespace fs = std::filesystem;

namespace {

bool holds_records(const fs::path& file) {
  return file.extension() == ".spool" || file.extension() == spool::kSamplesExtension ||
         file.extension() == spool::kThreadsExtension;
}

}  // namespace

std::string system_temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
}

SpoolFolder::SpoolFolder(const std::string& parent)
    : path_(fs::path(parent.empty() ? system_temporary_folder() : parent) / "opscope-XXXXXX") {
  const bool made = mkdtemp(path_.data()) != nullptr;
  const int error = errno;
  std::random_device random;
  records_path_ = fmt::format("{}/{:08x}{:08x}{:08x}", path_, random(), random(), random());
  if (!made || mkdir(records_path_.c_str(), 0700) != 0) {
    fail(made ? errno : error);
  } else if (geteuid() == 0) {  // only root's processes can change their user
    chmod(path_.c_str(), 0711);
    chmod(records_path_.c_str(), 0777);
  }
}

SpoolFolder::~SpoolFolder() {
  if (control_file_ >= 0) close(control_file_);
  remove();
}

void SpoolFolder::fail(int error) {
  setup_errno_ = error;
  remove();
  // A disk that is full already is no reason to stop the program either.
  if (error != ENOSPC && error != EDQUOT && error != EFBIG) {
    throw Error("cannot make a temporary folder in {}: {}; set TMPDIR",
                fs::path(path_).parent_path().string(), std::strerror(error));
  }
}

void SpoolFolder::write_control(const spool::Control& control) {
  if (setup_errno_ != 0) return;
  const auto size_handler = std::signal(SIGXFSZ, SIG_IGN);
  const fs::path path = fs::path(records_path_) / spool::kControlName;
  control_file_ = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  errno = control_file_ < 0 ? errno : ENOSPC;  // a short write sets none
  const bool written = control_file_ >= 0 && fchmod(control_file_, 0666) == 0 &&
                       write(control_file_, &control, sizeof control) == sizeof control;
  const int error = errno;
  std::signal(SIGXFSZ, size_handler);
  if (!written) fail(error);
}

void SpoolFolder::set_window(spool::Window window) const {
  if (setup_errno_ != 0) return;
  [[maybe_unused]] const ssize_t ignored =
      pwrite(control_file_, &window, sizeof window, offsetof(spool::Control, window));
}

bool SpoolFolder::write_file(const std::string& name, std::string_view bytes, size_t offset) const {
  const fs::path path = fs::path(records_path_) / name;
  // A snapshot that is reading the old file keeps it.
  if (offset == 0) unlink(path.c_str());
  const int file = open(
      path.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (offset == 0 ? O_CREAT | O_EXCL : 0), 0644);
  if (file < 0) return false;
  const auto size_handler = std::signal(SIGXFSZ, SIG_IGN);
  const ssize_t written = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
  std::signal(SIGXFSZ, size_handler);
  close(file);
  return written == std::ssize(bytes);
}

spool::Control SpoolFolder::control() const {
  spool::Control control{};
  if (setup_errno_ != 0 || pread(control_file_, &control, sizeof control, 0) != sizeof control)
    return {.write_errno = setup_errno_};
  return control;
}

bool SpoolFolder::was_removed() const {
  return setup_errno_ == 0 && !fs::exists(fs::path(records_path_) / spool::kControlName);
}

std::string SpoolFolder::listable(const std::string& path) {
  const auto splits = [](const std::string& text) {
    return text.find_first_of(" :") != std::string::npos;
  };
  if (!splits(path)) return path;
  const fs::path link = fs::path(records_path_) / fs::path(path).filename();
  if (splits(link))
    throw Error("LD_PRELOAD cannot name {}: set TMPDIR to a path with no blank or colon", path);
  fs::create_symlink(path, link);
  has_links_ = true;
  return link;
}

std::vector<int> SpoolFolder::unfinished_processes() const {
  std::vector<int> pids;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(records_path_, ignored)) {
    const auto pid = parse_integer(entry.path().stem().string());
    if (pid && entry.path().extension() == ".live") pids.push_back(static_cast<int>(*pid));
  }
  return pids;
}

void SpoolFolder::share_with_outer_recording() const {
  const char* outer = std::getenv(spool::kFolderVariable);
  if (outer == nullptr || !is_spool(outer)) return;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(records_path_, ignored)) {
    if (holds_records(entry.path())) fs::copy(entry.path(), outer);
  }
}

void SpoolFolder::remove_records() const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(records_path_, ignored)) {
    if (holds_records(entry.path())) fs::remove(entry.path(), ignored);
  }
}

void SpoolFolder::remove() const {
  if (std::error_code ignored; !kept_) fs::remove_all(path_, ignored);
}

}  // namespace opscope::launch
