/* Runs a primitive many times, for a benchmark that has found the function's address itself. */
#include <time.h>

typedef int Execute(const void* primitive, void* stream, int count, const void* arguments);

/* Returns the nanoseconds of one execution. */
double repeat(Execute* execute, const void* primitive, void* stream, const void* arguments,
              int times) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (int i = 0; i < times; ++i) execute(primitive, stream, 2, arguments);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (1e9 * (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec)) /
         times;
}
