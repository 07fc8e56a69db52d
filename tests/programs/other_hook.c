/* Someone else's preloaded library, which hooks functions that the recorder hooks too. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int executions;

int dnnl_primitive_execute(const void* primitive, void* stream, int count, const void* arguments) {
  int (*next)(const void*, void*, int, const void*) = NULL;
  *(void**)&next = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  ++executions;
  return next(primitive, stream, count, arguments);
}

__attribute__((destructor)) static void on_exit_print(void) {
  if (executions > 0) printf("hooked %d\n", executions);
}
