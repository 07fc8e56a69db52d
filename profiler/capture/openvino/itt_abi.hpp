#pragma once

// What a library with Intel's ITT hands to its collector, as far as the recorder uses it. This is
// version 3 of that interface.

#include <pthread.h>

#include <array>
#include <cstdint>

namespace opscope::capture::itt {

constexpr unsigned long kKnownVersion = 3;

struct Id {
  std::array<uint64_t, 3> parts;
};

struct Domain {
  int is_on;
  const char* name;
  void* wide_name;
  int tag;  ///< for the collector
  void* reserved;
  Domain* next;
};

struct Text {
  const char* text;
  void* wide_text;
  int reserved_number;
  void* reserved;
  Text* next;
};

/// A list of these ends with one that has no name.
struct Function {
  const char* name;
  void** pointer;
  void *starter, *fallback;
  int group;
};

struct Library {
  std::array<unsigned char, 8> magic;
  unsigned long major, minor, build;
  std::array<long, 3> state;
  pthread_mutex_t mutex;
  void *collector, *error_handler, *path;
  Function* functions;
  void *next, *threads;
  Domain* domains;
};

}  // namespace opscope::capture::itt
