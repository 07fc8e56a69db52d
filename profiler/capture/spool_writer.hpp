#pragma once

// Each thread appends to its own chunk of a shared file mapping: no locks, and every finished
// record survives SIGKILL.

#include <cstring>
#include <span>
#include <string_view>

#include "traces/file/spool_layout.hpp"

namespace opscope::capture {

/// Null unless this process runs under `opscope record`.
const spool::Control* control();

/// The same without a check, for code that has a Recorder and so is being recorded.
const spool::Control& recording_options();

/// Likewise only for code that has a Recorder.
spool::Window window();

/// Tells `record` that this process ended by its own will.
void mark_clean_exit();

/// The folder that this process's records go to.
const char* spool_folder();

/// Tells `record` that a process will be missing from the trace. Safe after vfork.
void report_lost_process(spool::Obstacle obstacle, std::string_view name);

class SpoolWriter {
 public:
  constexpr explicit SpoolWriter(uint64_t magic = spool::kMagic) : magic_(magic) {}

  /// Drops the record once a write has failed anywhere in the job, and then returns false.
  template <typename Record>
  bool append(const Record& record, const void* trailer = nullptr, size_t trailer_size = 0) {
    const size_t size = sizeof record + (trailer_size + 7) / 8 * 8;
    if (static_cast<size_t>(end_ - next_) < size && !claim_chunk()) return false;
    char* at = next_;
    next_ += size;
    std::memcpy(at + sizeof(uint32_t), reinterpret_cast<const char*>(&record) + sizeof(uint32_t),
                sizeof record - sizeof(uint32_t));
    if (trailer_size > 0) std::memcpy(at + sizeof record, trailer, trailer_size);
    __atomic_store_n(reinterpret_cast<uint32_t*>(at), static_cast<uint32_t>(size),
                     __ATOMIC_RELEASE);
    return true;
  }

  /// For what must be known once the window opens, such as what a handle stands for. Until then
  /// only the latest record with a key matters, so it takes the place of the one before.
  template <typename Record>
  void define(uint64_t key, const Record& record) {
    const bool may_replace = window() == spool::Window::Ahead;
    if (char* at = may_replace ? find_definition(key, record.header.type) : nullptr) {
      std::memcpy(at + sizeof(uint32_t), reinterpret_cast<const char*>(&record) + sizeof(uint32_t),
                  sizeof record - sizeof(uint32_t));
    } else if (append(record) && may_replace) {
      definition_slot(key) = {key, next_ - sizeof record};
    }
  }
  /// Before a fork: the child depends on its parent's definitions as they are now.
  static void freeze_definitions();

  /// Returns the text's id, and defines it unless this thread did so lately.
  uint64_t intern(std::string_view text);
  void add_ukernel_call(int64_t duration_ns);
  /// What is appended from now on is the calling thread's.
  void change_thread();
  void release_chunk();
  /// In a fork's child, whose records must go to a file of its own.
  static void restart_process();

 private:
  struct Definition {
    uint64_t key;
    char* record;  ///< in the current chunk
  };
  using Definitions = std::array<Definition, 16384>;

  bool claim_chunk();
  char* find_definition(uint64_t key, spool::RecordType type);
  Definition& definition_slot(uint64_t key);
  void forget_definitions();

  uint64_t magic_;
  char* chunk_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  spool::UkernelsRecord* ukernels_ = nullptr;  ///< in the current chunk
  std::array<uint64_t, 4096> defined_{};
  Definitions* definitions_ = nullptr;  ///< mapped at first use, which few recordings come to
  Definition spare_definition_{};       ///< stands in if that fails
  uint64_t forks_seen_ = 0;
};

}  // namespace opscope::capture
