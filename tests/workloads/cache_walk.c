// Known cache misses: walk() reads one byte of each line of BYTES bytes, ROUNDS times over.
// usage: cache_walk BYTES ROUNDS [kill|avx512|throw|threads|land|reserve|signals]
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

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

// After the longjmp it works without any call.
__attribute__((noinline)) void land(void) {
  if (sigsetjmp(landing, 0) == 0) leave(1);
  for (long at = 0; at < bytes; at++) (void)table[at];
}

// Returns how many children outlived a SIGTERM that raced with their exec.
static int signal_execs(void) {
  int survivors = 0;
  for (int i = 0; i < 60; i++) {
    const pid_t child = fork();
    if (child == 0) _exit(execl("/bin/sleep", "sleep", "20", (char*)NULL));
    usleep((unsigned)i * 50);
    kill(child, SIGTERM);
    int status = 0;
    waitpid(child, &status, 0);
    survivors += !WIFSIGNALED(status);
    if (survivors > 0) break;
  }
  return survivors;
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
  if (strcmp(how, "signals") == 0) return signal_execs();
  if (strcmp(how, "land") == 0) land();
  if (strcmp(how, "reserve") == 0)
    return mmap(NULL, (size_t)1 << 44, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
  walk(NULL);
  if (strcmp(how, "kill") == 0) raise(SIGKILL);
#ifdef __x86_64__
  if (strcmp(how, "avx512") == 0) __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
#endif
  return 0;
}
