/* Preloaded in front of oneDNN: spoils the second weight gradient of every three. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <oneapi/dnnl/dnnl.h>

dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int nargs, const dnnl_exec_arg_t* args) {
  static int seen;
  __typeof__(dnnl_primitive_execute)* real = dlsym(RTLD_NEXT, "dnnl_primitive_execute");
  __typeof__(dnnl_memory_get_data_handle)* handle_of =
      dlsym(RTLD_NEXT, "dnnl_memory_get_data_handle");
  const dnnl_status_t status = real(primitive, stream, nargs, args);
  for (int i = 0; i < nargs; ++i) {
    void* data = NULL;
    if (args[i].arg != DNNL_ARG_DIFF_WEIGHTS || ++seen % 3 != 2) continue;
    handle_of(args[i].memory, &data);
    *(float*)data += 0.1F;
  }
  return status;
}
