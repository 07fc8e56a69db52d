/* Each mode does one thing that sampling could turn into a hang, a crash or a wrong figure. */

#define _GNU_SOURCE
#include <link.h>
#include <opscope/opscope.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t barrier;

static void burn(double seconds) {
  const clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC);
  while (clock() < end) {
    for (volatile int i = 0; i < 100000; i = i + 1) {
    }
  }
}

static void work(double seconds) {
  opscope_op_begin("work", NULL);
  burn(seconds);
  opscope_end();
}

static void* do_nothing(void* unused) { return unused; }
static int return_nothing(void* unused) { return unused != NULL; }

static int wait_twice(struct dl_phdr_info* info, size_t size, void* unused) {
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return info != unused || size > 0;
}

static void* hold_the_loaders_lock(void* unused) {
  dl_iterate_phdr(wait_twice, unused);
  return unused;
}

static void step_and_start_a_thread(void) {
  pthread_t thread;
  opscope_step_begin();
  opscope_end();
  pthread_create(&thread, NULL, do_nothing, (void*)8);
  pthread_join(thread, NULL);
}

static int has_failed(pid_t child) {
  int status = 0;
  return waitpid(child, &status, 0) != child || status != 0;
}

static int go_on_while_the_loader_is_locked(void) {
  pthread_t holder;
  step_and_start_a_thread();
  pthread_barrier_init(&barrier, NULL, 2);
  pthread_create(&holder, NULL, hold_the_loaders_lock, NULL);
  pthread_barrier_wait(&barrier);
  step_and_start_a_thread();
  const pid_t child = fork();
  if (child == 0) {
    alarm(10);
    step_and_start_a_thread();
    _exit(0);
  }
  const int failures = has_failed(child);
  pthread_barrier_wait(&barrier);
  return failures + pthread_join(holder, NULL);
}

static void leave(int number) { exit(number != SIGPROF); /* NOLINT(bugprone-signal-handler) */ }

static int exit_from_handlers(void) {
  const struct itimerval soon = {{0, 0}, {0, 1000}};
  int failures = 0;
  for (int i = 0; i < 200 && failures == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(10);
      signal(SIGPROF, leave);
      setitimer(ITIMER_PROF, &soon, NULL);
      for (;;) {
        opscope_step_begin();
        opscope_end();
      }
    }
    failures += has_failed(child);
  }
  return failures;
}

/* As one of oneDNN's GEMM kernels does. */
static int point_the_stack_at_a_buffer(void) {
  static char buffer[1 << 16];
  stack_t shown;
  int damage = sigaltstack(NULL, &shown) != 0 || shown.ss_flags != SS_DISABLE ||
               sigaltstack(&shown, NULL) != 0;
#ifdef __x86_64__
  char* top = buffer + sizeof buffer;
  long turns = 400000000;
  __asm__ volatile("xchg %0, %%rsp; 1: dec %1; jnz 1b; xchg %0, %%rsp"
                   : "+r"(top), "+r"(turns)
                   :
                   : "memory", "cc");
#endif
  for (size_t i = 0; i < sizeof buffer; ++i) damage |= buffer[i] != 0;
  return damage;
}

/* As OpenVINO does, when its plugins end in the order that they began. */
static int leave_an_unmapped_stack_set(void) {
  const size_t size = 1 << 16;
  const stack_t own = {mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                       0, size};
  stack_t shown;
  if (sigaltstack(&own, NULL) != 0 || munmap(own.ss_sp, size) != 0) return 1;
  work(0.2);
  return sigaltstack(NULL, &shown) != 0 || shown.ss_sp != own.ss_sp || shown.ss_size != size;
}

int main(int count, char** words) {
  static char tiny[2048];
  const stack_t tiny_stack = {tiny, 0, sizeof tiny};
  const char* mode = count > 1 ? words[1] : "";
  thrd_t unseen;
  alarm(60);
  if (strcmp(mode, "exec") == 0) {
    burn(0.7);
    return execl(words[0], words[0], "plain", (char*)NULL);
  }
  if (strcmp(mode, "exit") == 0) return exit_from_handlers();
  work(0.02);
  if (strcmp(mode, "loader") == 0) return go_on_while_the_loader_is_locked();
  if (strcmp(mode, "no-stack") == 0) return point_the_stack_at_a_buffer();
  if (strcmp(mode, "stale-stack") == 0) return leave_an_unmapped_stack_set();
  if (strcmp(mode, "tiny-stack") == 0) sigaltstack(&tiny_stack, NULL);
  if (strcmp(mode, "c11-thread") == 0 && thrd_create(&unseen, return_nothing, NULL) == thrd_success)
    thrd_join(unseen, NULL);
  work(0.4);
  return 0;
}
