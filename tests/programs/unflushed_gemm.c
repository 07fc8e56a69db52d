// Logs a GEMM as a static oneDNN 2.7 to 3.1 does, with puts and no flush, and then flushes an
// answer.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  if (getenv("ONEDNN_VERBOSE") != NULL) {
    puts(
        "onednn_verbose,exec,cpu,gemm_api,ref:any,undef,src_f32::blocked:ab:f0 "
        "wei_f32::blocked:ab:f0 dst_f32::blocked:ab:f0,,,8x8:8x8,0.01");
  }
  fputs("answer\n", stdout);
  fflush(stdout);
  _exit(0);
}
