/* Preloaded, it prints a program's allocations at exit: its own, those inside oneDNN's executions,
 * and the bytes of the latter. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void* __libc_malloc(size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static long own_count, onednn_count, onednn_bytes;
static int executing;

static void count(size_t size) {
  __atomic_add_fetch(executing ? &onednn_count : &own_count, 1, __ATOMIC_RELAXED);
  if (executing) __atomic_add_fetch(&onednn_bytes, (long)size, __ATOMIC_RELAXED);
}

void* malloc(size_t size) {
  count(size);
  return __libc_malloc(size);
}

void* memalign(size_t alignment, size_t size) {
  count(size);
  return __libc_memalign(alignment, size);
}

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

int posix_memalign(void** memptr, size_t alignment, size_t size) {
  *memptr = memalign(alignment, size);
  return *memptr == NULL;
}

int dnnl_primitive_execute(const void* primitive, void* stream, int size, const void* arguments) {
  static int (*next)(const void*, void*, int, const void*);
  if (!next) *(void**)&next = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  executing = 1;
  const int status = next(primitive, stream, size, arguments);
  executing = 0;
  return status;
}

__attribute__((destructor)) static void print_counts(void) {
  fprintf(stderr, "%ld %ld %ld\n", own_count, onednn_count, onednn_bytes);
}
