/* Does all that a sampling profiler is known to break, and prints what it noticed. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <opscope/opscope.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int is_over, interrupted, short_writes, stray_signals, own_ticks, ends[2];
static char bytes[1 << 18];

static int goes_on(void) { return !__atomic_load_n(&is_over, __ATOMIC_RELAXED); }

__attribute__((noinline)) void burn_microseconds(long microseconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
  do {
    for (volatile int i = 0; i < 2000; i = i + 1) {
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000000 + (now.tv_nsec - start.tv_nsec) / 1000 <
           microseconds);
}

static void* sleep_often(void* unused) {
  const int set = epoll_create1(0);
  const struct timespec moment = {0, 20000};
  struct epoll_event event;
  sigset_t all;
  sigfillset(&all);
  while (goes_on()) {
    burn_microseconds(50);
    interrupted += nanosleep(&moment, NULL) != 0;
    interrupted += epoll_wait(set, &event, 1, 0) != 0;
    stray_signals += sigtimedwait(&all, NULL, &moment) > 0 || errno != EAGAIN;
  }
  return unused;
}

static void* write_much(void* unused) {
  while (goes_on()) short_writes += write(ends[1], bytes, sizeof bytes) != sizeof bytes;
  close(ends[1]);
  return unused;
}

static void* read_all(void* unused) {
  char some[4096];
  while (read(ends[0], some, sizeof some) > 0) {
  }
  return unused;
}

static void* load_and_allocate(void* unused) {
  static char small_stack[8192];
  const stack_t other = {small_stack, 0, sizeof small_stack};
  sigaltstack(&other, NULL);
  while (goes_on()) {
    void* library = dlopen("libresolv.so.2", RTLD_NOW);
    void* volatile memory = malloc(100000);
    free(memory);
    if (library != NULL) dlclose(library);
  }
  return unused;
}

static void* await_cancelling(void* unused) {
  for (;;) {
    burn_microseconds(5000);
    pthread_testcancel();
  }
  return unused;
}

static void count_tick(int number) { own_ticks += number == SIGVTALRM; }

int main(void) {
  void* (*const jobs[])(void*) = {sleep_often, write_much, read_all, load_and_allocate,
                                  await_cancelling};
  const struct itimerval often = {{0, 10000}, {0, 10000}}, never = {{0, 0}, {0, 0}};
  pthread_t threads[5];
  sigset_t all;
  int failures = pipe(ends), status = 0;
  opscope_op_begin("start", NULL);
  opscope_end();
  signal(SIGVTALRM, count_tick);
  setitimer(ITIMER_VIRTUAL, &often, NULL);
  burn_microseconds(100000);
  setitimer(ITIMER_VIRTUAL, &never, NULL);
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  if (fork() == 0) {
    opscope_op_begin("child", NULL);
    burn_microseconds(150000);
    opscope_end();
    execlp("true", "true", (char*)NULL);
  }
  wait(&status);
  sigwaitinfo(&all, NULL); /* the child's SIGCHLD */
  for (int i = 0; i < 5; ++i) failures += pthread_create(&threads[i], NULL, jobs[i], NULL);
  burn_microseconds(400000);
  failures += pthread_cancel(threads[4]);
  __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
  for (int i = 0; i < 5; ++i) failures += pthread_join(threads[i], NULL);
  /* glibc does this with the signal that the recorder shares. */
  failures += pthread_create(&threads[4], NULL, await_cancelling, NULL) + (setgid(getgid()) != 0);
  opscope_op_begin("end", NULL);
  opscope_end();
  printf(
      "failures %d, status %d, interrupted %d, short writes %d, stray signals %d, own timer %s\n",
      failures, status, interrupted, short_writes, stray_signals, own_ticks >= 3 ? "ran" : "stood");
  return 0;
}
