// Threads and processes that start and end in the ways that trip profilers up. Each spins in a
// function of its own for a fixed CPU time.
// usage: lifecycle threads|fork|main-exits|thread-execs MILLISECONDS
//        lifecycle short-threads|short-processes MICROSECONDS COUNT
// flags: -fno-omit-frame-pointer -fno-optimize-sibling-calls
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) long cpu_microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (now.tv_sec * 1000000) + (now.tv_nsec / 1000);
}

static inline __attribute__((always_inline)) void* spin(const long* microseconds) {
  const long end = cpu_microseconds() + *microseconds;
  while (cpu_microseconds() < end) {
    for (int i = 0; i < 40000; i++) __asm__ volatile("" : "+r"(i));
  }
  return NULL;
}

__attribute__((noinline)) void* first_spin(void* length) { return spin(length); }
// The differing instruction keeps the compiler from merging the two.
__attribute__((noinline)) void* second_spin(void* length) {
  __asm__ volatile("nop");
  return spin(length);
}

static void* spin_then_exec(void* length) {
  second_spin(length);
  execl("/proc/self/exe", "lifecycle", "threads", "20", NULL);
  return NULL;
}

static void run_short_lives(int as_threads, long* length, long count) {
  for (long i = 0; i < count; i++) {
    pthread_t thread = 0;
    if (as_threads) {
      pthread_create(&thread, NULL, second_spin, length);
      pthread_join(thread, NULL);
    } else if (fork() == 0) {
      second_spin(length);
      _exit(0);
    } else {
      wait(NULL);
    }
  }
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const char* const mode = argv[1];
  static long length;  // It outlives the main thread.
  length = strtol(argv[2], NULL, 10);
  if (argc > 3) {
    run_short_lives(strcmp(mode, "short-threads") == 0, &length, strtol(argv[3], NULL, 10));
    return 0;
  }
  length *= 1000;
  if (strcmp(mode, "fork") == 0) {
    (fork() == 0 ? second_spin : first_spin)(&length);
    wait(NULL);
    return 0;
  }
  pthread_t thread = 0;
  pthread_create(&thread, NULL, strcmp(mode, "thread-execs") == 0 ? spin_then_exec : second_spin,
                 &length);
  if (strcmp(mode, "main-exits") == 0) pthread_exit(NULL);
  if (strcmp(mode, "threads") == 0) first_spin(&length);
  return pthread_join(thread, NULL);
}
