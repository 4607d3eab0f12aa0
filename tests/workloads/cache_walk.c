// Known cache misses: walk() reads one byte of each line of BYTES bytes, ROUNDS times over.
// usage: cache_walk BYTES ROUNDS [kill|avx512|throw|threads]
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static volatile char* table;
static long bytes, rounds;
static jmp_buf landing;

__attribute__((noinline)) void* walk(void* unused) {
  for (long round = 0; round < rounds; round++) {
    for (long at = 0; at < bytes; at += 64) (void)table[at];
  }
  return unused;
}

__attribute__((noinline)) void leave(int signal) { siglongjmp(landing, signal); }

__attribute__((noinline)) void fail(void) {
  raise(SIGUSR1);
  abort();
}

int main(int argc, char** argv) {
  const char* const how = argc > 3 ? argv[3] : "";
  bytes = atol(argv[1]);
  rounds = atol(argv[2]);
  table = aligned_alloc(4096, (size_t)bytes);
  if (strcmp(how, "throw") == 0) {
    signal(SIGUSR1, leave);
    for (volatile int i = 0; i < 50; i++) {
      if (sigsetjmp(landing, 1) == 0) fail();
    }
  }
  if (strcmp(how, "threads") == 0) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, walk, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  }
  walk(NULL);
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
#ifdef __x86_64__
  if (strcmp(how, "avx512") == 0) __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
#endif
  return 0;
}
