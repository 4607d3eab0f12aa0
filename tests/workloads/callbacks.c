// Spins where the C library has called back. It builds for any libc and word size.
// usage: callbacks signal|siginfo|sort|thread MILLISECONDS
// flags: -fno-optimize-sibling-calls
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline, used))

static volatile long sink;

FRAME void spin(void) {
  for (long i = 0; i < 500000; i++) sink ^= i;
}

FRAME void handler(int number) {
  spin();
  sink = number;
}

FRAME void info_handler(int number, siginfo_t* info, void* context) {
  spin();
  sink = number + (info == context);
}

FRAME int compare(const void* left, const void* right) {
  spin();
  return *(const int*)left - *(const int*)right;
}

FRAME void* thread_entry(void* unused) {
  for (int i = 0; i < 50; i++) spin();
  return unused;
}

FRAME void root(const char* mode) {
  if (strcmp(mode, "sort") == 0) {
    int numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
  } else if (strcmp(mode, "thread") == 0) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, thread_entry, NULL) == 0) pthread_join(thread, NULL);
  } else {
    const struct sigaction plain = {.sa_handler = handler};
    const struct sigaction with_info = {.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, strcmp(mode, "signal") == 0 ? &plain : &with_info, NULL);
    raise(SIGUSR1);
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  while (clock() / (CLOCKS_PER_SEC / 1000) < atol(argv[2])) root(argv[1]);
  return 0;
}
