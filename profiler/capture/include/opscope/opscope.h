/* Marks a program's own ops and steps for `opscope record`.
 *
 * There is nothing to link. When the program is not being recorded, each call is one load and one
 * branch. Names are copied, may be NULL, and are cut at 4,096 bytes. Begin and end a span on the
 * same thread. Works in C99 and C++11 with GCC or Clang.
 */
#ifndef OPSCOPE_OPSCOPE_H
#define OPSCOPE_OPSCOPE_H

/* NOLINTBEGIN(modernize-*): this is C too. */
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The recorder's entry points. Later versions only append to this table. */
struct opscope_api {
  unsigned long size; /* 0 when nothing is recording */
  void (*op_begin)(const char* name, const char* layer);
  void (*range_begin)(const char* name);
  void (*step_begin)(void);
  void (*end)(void);
  void (*step)(void);
  void (*pause)(void);
  void (*resume)(void);
  void (*note)(const char* key, const char* value);
};

/* The recorder answers getenv for this name with its table. No real variable has "=" in its name.
 * Unlike a weak symbol this works in non-PIE programs, and unlike dlsym it needs no library. */
#define OPSCOPE_API_KEY "OPSCOPE=API"

static inline const struct opscope_api* opscope_api_table(void) {
  static const struct opscope_api idle = {0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL};
  static const struct opscope_api* cached;
  const struct opscope_api* table = __atomic_load_n(&cached, __ATOMIC_RELAXED);
  if (!table) {
    const void* found = getenv(OPSCOPE_API_KEY);
    table = found ? (const struct opscope_api*)found : &idle;
    __atomic_store_n(&cached, table, __ATOMIC_RELAXED);
  }
  return table;
}

/* Nonzero under `opscope record`. */
static inline int opscope_is_recording(void) { return opscope_api_table()->size != 0; }

/* An op gets a row in the report, with the primitives that run inside it. `layer` may be NULL. */
static inline void opscope_op_begin(const char* name, const char* layer) {
  if (opscope_is_recording()) opscope_api_table()->op_begin(name, layer);
}

/* A range groups ops in the tree and the timeline, and is not an op itself. */
static inline void opscope_range_begin(const char* name) {
  if (opscope_is_recording()) opscope_api_table()->range_begin(name);
}

/* One iteration of the program's main loop. */
static inline void opscope_step_begin(void) {
  if (opscope_is_recording()) opscope_api_table()->step_begin();
}

/* Ends the op, range or step that this thread began last. */
static inline void opscope_end(void) {
  if (opscope_is_recording()) opscope_api_table()->end();
}

/* Instead of begin and end: call this once in each iteration, at its top or its bottom. */
static inline void opscope_step(void) {
  if (opscope_is_recording()) opscope_api_table()->step();
}

/* Leaves this process's events out of the trace until opscope_resume(). */
static inline void opscope_pause(void) {
  if (opscope_is_recording()) opscope_api_table()->pause();
}

static inline void opscope_resume(void) {
  if (opscope_is_recording()) opscope_api_table()->resume();
}

/* Adds a fact, such as the model's name, to the trace's environment. */
static inline void opscope_note(const char* key, const char* value) {
  if (opscope_is_recording()) opscope_api_table()->note(key, value);
}

#ifdef __cplusplus
}

namespace opscope {

class Scope {
 public:
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

 protected:
  Scope() = default;
  ~Scope() { opscope_end(); }
};

struct OpScope : Scope {
  explicit OpScope(const char* name, const char* layer = nullptr) { opscope_op_begin(name, layer); }
};

struct RangeScope : Scope {
  explicit RangeScope(const char* name) { opscope_range_begin(name); }
};

struct StepScope : Scope {
  StepScope() { opscope_step_begin(); }
};

}  // namespace opscope
#endif
/* NOLINTEND(modernize-*) */

#endif
