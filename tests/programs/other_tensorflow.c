// A TensorFlow that has the two functions that the recorder intercepts, and none that it asks.

#include <errno.h>
#include <stdio.h>

#define EXPORT __attribute__((visibility("default"), noinline))

EXPORT void compute(void* device, const int* kernel, int* context) __asm__(
    "_ZN10tensorflow16ThreadPoolDevice7ComputeEPNS_8OpKernelEPNS_15OpKernelContextE");
void compute(void* device, const int* kernel, int* context) {
  (void)device;
  *context = *kernel;
  errno = EDOM;
}

EXPORT void TFE_Execute(const int* op, void** results, int* result_count, void* status) {
  (void)results;
  compute(status, op, result_count);
}

EXPORT void run_one_op(void) {
  const int op = 7;
  int result = 0;
  TFE_Execute(&op, NULL, &result, NULL);
  printf("computed %d, errno %d\n", result, errno);
}
