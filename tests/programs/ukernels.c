/* Stands for a shared oneDNN with the ukernel API, which no packaged build has. */
#include <unistd.h>

int dnnl_brgemm_execute(long a, long b, long c, long d, long e, long f) {
  usleep(2000);
  return (int)(a + b + c + d + e + f);
}

int dnnl_brgemm_execute_postops(long a, long b, long c, long d, long e, long f, long g, long h) {
  return dnnl_brgemm_execute(a, b, c, d, e, f) + (int)(g + h);
}
