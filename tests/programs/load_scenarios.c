/* Loads the scenarios, and with them oneDNN, as Python loads an extension: with RTLD_LOCAL. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    fprintf(stderr, "%s\n", dlerror());
    return 2;
  }
  int (*run)(const char*, int) = NULL;
  *(void**)&run = dlsym(library, "run_scenario");
  return run(argv[2], atoi(argv[3]));
}
