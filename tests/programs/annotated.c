/* The public header in strict C, in a program that is not position-independent and links nothing.
 */
#include <opscope/opscope.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  /* The recorder then searches this program for a oneDNN of its own. */
  if (getenv("ONEDNN_VERBOSE") != NULL) return 1;
  opscope_note("model", "tiny");
  for (int i = 0; i < 5; ++i) {
    opscope_range_begin("request");
    opscope_op_begin("outer", "block.1");
    opscope_op_begin("inner", NULL);
    opscope_end();
    opscope_end();
    opscope_end();
    opscope_step();
  }
  opscope_end(); /* one too many must be harmless */
  printf("%d\n", opscope_is_recording());
  return 0;
}
