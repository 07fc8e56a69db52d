#include "profiler/capture/spool_writer.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>

#include "profiler/capture/support.hpp"

namespace opscope::capture {
namespace {

using namespace spool;
using Path = std::array<char, PATH_MAX>;

constexpr size_t kLargestChunk = size_t{16} * kChunkUnit;
constexpr size_t kLongestText = 32768;

Control* shared_control = nullptr;
std::array<char, PATH_MAX - 64> folder;
pthread_once_t connect_once = PTHREAD_ONCE_INIT;

uint64_t image = 0;
uint64_t parent_image = 0;
int64_t forked_ns = 0;
std::atomic<uint64_t> file_size{0}, fork_count{0};
/// This process may no longer enter the folder, though others may.
std::atomic<bool> shut_out{false};

Path live_path() {
  Path path;
  std::snprintf(path.data(), path.size(), "%s/%d.live", folder.data(), getpid());
  return path;
}

/// Unique even if two processes start in the same nanosecond, and rising with time.
uint64_t new_image_id() {
  return (static_cast<uint64_t>(now_ns()) & ~uint64_t{0xFFF}) |
         (static_cast<uint64_t>(getpid()) & 0xFFFU);
}

void connect() {
  const ErrnoKeeper errno_keeper;
  const char* value = real_getenv(kFolderVariable);
  if (value == nullptr || std::strlen(value) >= folder.size()) return;
  std::memcpy(folder.data(), value, std::strlen(value) + 1);
  Path path;
  std::snprintf(path.data(), path.size(), "%s/%s", folder.data(), kControlName);
  const int file = open(path.data(), O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  void* mapping = mmap(nullptr, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (mapping == MAP_FAILED || static_cast<Control*>(mapping)->magic != kMagic) return;
  image = new_image_id();
  shared_control = static_cast<Control*>(mapping);
  __atomic_add_fetch(&shared_control->processes_loaded, 1, __ATOMIC_RELAXED);
  mark_clean_exit();  // of the image that this one replaced, if any
}

/// Returns an errno. The blocks are reserved first: a full disk would otherwise raise SIGBUS.
int map_chunk(size_t size, char*& chunk) {
  if (__atomic_add_fetch(&shared_control->claimed_bytes, size, __ATOMIC_RELAXED) >
      shared_control->limit_bytes)
    return EDQUOT;
  const uint64_t offset = file_size.fetch_add(size);
  // Passing the limit would raise SIGXFSZ.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur) return EFBIG;
  if (offset == 0) {
    const int live = open(live_path().data(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (live >= 0) close(live);
  }
  // No descriptor stays open, for the program to notice or to close.
  Path path;
  std::snprintf(path.data(), path.size(), "%s/%d-%lu.spool", folder.data(), getpid(), image);
  const int file = open(path.data(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (file < 0) return errno;
  // The process may change its user before its next chunk. The folder's secret name guards the
  // file.
  if (offset == 0) fchmod(file, 0666);
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(size));
  }
  if (error == 0) {
    void* mapping =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
    error = mapping == MAP_FAILED ? errno : 0;
    chunk = static_cast<char*>(mapping);
  }
  close(file);
  return error;
}

uint64_t mix(uint64_t a, uint64_t b) {
  const __uint128_t product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64U);
}

/// Ids are hashes so that threads and processes agree on them without talking.
uint64_t hash_text(std::string_view text) {
  constexpr uint64_t kGolden = 0x9E37'79B9'7F4A'7C15;
  constexpr uint64_t kRootTwo = 0xB504'F333'F9DE'6485;
  uint64_t hash = kRootTwo + text.size();
  std::array<uint64_t, 2> words{};
  for (; text.size() >= sizeof words; text.remove_prefix(sizeof words)) {
    std::memcpy(words.data(), text.data(), sizeof words);
    hash = mix(words[0] ^ kGolden, words[1] ^ hash);
  }
  words = {};
  if (!text.empty()) std::memcpy(words.data(), text.data(), text.size());
  hash = mix(mix(words[0] ^ kGolden, words[1] ^ hash), kRootTwo);
  return hash == 0 ? 1 : hash;
}

}  // namespace

const Control* control() {
  // A sanitizer's runtime calls hooks before the environment exists.
  if (environ == nullptr && shared_control == nullptr) return nullptr;
  pthread_once(&connect_once, connect);
  return shared_control;
}

const Control& recording_options() { return *shared_control; }

Window window() {
  Window state{};
  __atomic_load(&shared_control->window, &state, __ATOMIC_RELAXED);
  return state;
}

void mark_clean_exit() {
  if (shared_control == nullptr) return;
  const ErrnoKeeper errno_keeper;
  if (unlink(live_path().data()) != 0 && errno == EACCES && file_size != 0 && !shut_out)
    report_lost_process(Obstacle::None, "");
}

const char* spool_folder() { return folder.data(); }

void report_lost_process(Obstacle obstacle, std::string_view name) {
  const uint32_t slot = __atomic_fetch_add(&shared_control->lost_count, 1, __ATOMIC_RELAXED);
  if (slot >= shared_control->lost.size()) return;
  LostProcess& lost = shared_control->lost[slot];
  std::ranges::copy(whole_characters(name, lost.name.size() - 1), lost.name.begin());
  lost.pid = getpid();
  lost.obstacle = obstacle;
}

void SpoolWriter::add_ukernel_call(int64_t duration_ns) {
  if (ukernels_ == nullptr) {
    if (!append(UkernelsRecord{{0, RecordType::Ukernels, 0, 0}, 0, 0})) return;
    ukernels_ = reinterpret_cast<UkernelsRecord*>(next_) - 1;
  }
  ++ukernels_->calls;
  ukernels_->total_ns += duration_ns;
}

void SpoolWriter::change_thread() {
  if (chunk_ != nullptr)
    define(1, ThreadRecord{{0, RecordType::Thread, 0, 0}, syscall(SYS_gettid)});
}

void SpoolWriter::freeze_definitions() { ++fork_count; }

void SpoolWriter::forget_definitions() {
  if (definitions_ != nullptr) munmap(definitions_, sizeof(Definitions));
  definitions_ = nullptr;
  spare_definition_ = {};
}

char* SpoolWriter::find_definition(uint64_t key, RecordType type) {
  if (const uint64_t forks = fork_count; forks != forks_seen_) {
    forks_seen_ = forks;
    forget_definitions();
  }
  const Definition& slot = definition_slot(key);
  const bool found = slot.record != nullptr && slot.key == key &&
                     reinterpret_cast<const RecordHeader*>(slot.record)->type == type;
  return found ? slot.record : nullptr;
}

/// The key's own slot, or else a free one, or else one to take over.
SpoolWriter::Definition& SpoolWriter::definition_slot(uint64_t key) {
  constexpr size_t kProbes = 16;
  if (definitions_ == nullptr) {
    const ErrnoKeeper errno_keeper;
    void* memory = mmap(nullptr, sizeof(Definitions), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return spare_definition_;
    definitions_ = static_cast<Definitions*>(memory);
  }
  Definitions& slots = *definitions_;
  const uint64_t home = mix(key, 0x9E37'79B9'7F4A'7C15);
  for (size_t probe = 0; probe < kProbes; ++probe) {
    Definition& slot = slots[(home + probe) % slots.size()];
    if (slot.record == nullptr || slot.key == key) return slot;
  }
  return slots[home % slots.size()];
}

uint64_t SpoolWriter::intern(std::string_view text) {
  text = head(text, kLongestText);
  const uint64_t id = hash_text(text);
  // Two ways, so that two busy texts with the same slot do not keep evicting each other.
  uint64_t& first = defined_[id % defined_.size()];
  uint64_t& second = defined_[(id % defined_.size()) ^ 1U];
  if (first != id && second != id) {
    if (first != 0) second = first;
    first = id;
    append(TextRecord{{0, RecordType::Text, 0, static_cast<uint16_t>(text.size())}, id},
           text.data(), text.size());
  }
  return id;
}

bool SpoolWriter::claim_chunk() {
  if (__atomic_load_n(&shared_control->write_errno, __ATOMIC_RELAXED) != 0 || shut_out ||
      window() == Window::Past) {
    next_ = end_;
    return false;
  }
  const ErrnoKeeper errno_keeper;
  const size_t wanted =
      std::clamp<size_t>(2 * static_cast<size_t>(end_ - chunk_), kChunkUnit, kLargestChunk);
  release_chunk();
  char* chunk = nullptr;
  if (const int error = map_chunk(wanted, chunk); error != 0) {
    if (error != EACCES && error != ENOENT) {
      __atomic_store_n(&shared_control->write_errno, error, __ATOMIC_RELAXED);
    } else if (!shut_out.exchange(true)) {
      report_lost_process(Obstacle::NoAccess, program_invocation_short_name);
    }
    return false;
  }
  ChunkHeader header{magic_,
                     static_cast<uint32_t>(wanted),
                     static_cast<int32_t>(syscall(SYS_gettid)),
                     image,
                     parent_image,
                     forked_ns,
                     getpid(),
                     {}};
  std::ranges::copy(whole_characters(program_invocation_short_name, header.name.size() - 1),
                    header.name.begin());
  std::memcpy(chunk, &header, sizeof header);
  chunk_ = chunk;
  next_ = chunk + sizeof header;
  end_ = chunk + wanted;
  return true;
}

void SpoolWriter::release_chunk() {
  if (chunk_ != nullptr) munmap(chunk_, static_cast<size_t>(end_ - chunk_));
  chunk_ = next_ = end_ = nullptr;
  ukernels_ = nullptr;
  forget_definitions();
}

void SpoolWriter::restart_process() {
  // A parent without a file created nothing, so the child inherits from the same ancestor.
  if (file_size.exchange(0) != 0) {
    parent_image = image;
    forked_ns = now_ns();
  }
  image = new_image_id();
}

}  // namespace opscope::capture
