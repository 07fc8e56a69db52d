#pragma once

// Carries the recorder into a child whose environment was emptied or given another LD_PRELOAD. All
// of this runs between vfork and exec, so it takes no lock and uses only the stack.

#include <cstddef>
#include <span>

#include "traces/file/spool_layout.hpp"

namespace opscope::capture {

class ChildEnvironment {
 public:
  enum class Lookup : uint8_t { Exact, OnPath };
  ChildEnvironment(const char* program, Lookup lookup, char* const* given);

  /// Whether the child will be recorded, as far as can be told.
  bool is_followed() const { return obstacle_ == spool::Obstacle::None; }
  /// The room that `build` needs; 0 if the given environment will do.
  size_t size() const { return size_; }
  char* const* build(void* room) const;

 private:
  enum class Change : uint8_t { None, AddRecorder, RemoveRecorder };
  Change choose_change(const char* program);

  std::span<char* const> given_;
  spool::Obstacle obstacle_ = spool::Obstacle::None;
  Change change_ = Change::None;
  size_t size_ = 0;
};

}  // namespace opscope::capture
