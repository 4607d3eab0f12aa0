// A process of many threads to attach to. It prints a line once its idle threads are there.
// usage: crowd IDLE spin    one more thread spins
//        crowd IDLE spawn   one more keeps starting workers. At SIGUSR2 each takes 200 page faults,
//                           and their number is printed.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kFaults = 200, kMostWorkers = 2000, kStackBytes = 256 << 10 };

static pthread_t start(void* (*function)(void*), void* argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread = 0;
  if (pthread_create(&thread, &attributes, function, argument) != 0) _exit(1);
  return thread;
}

static void* idle(void* unused) {
  pause();
  return unused;
}

__attribute__((noinline)) void* last_spin(void* unused) {
  for (;;) __asm__ volatile("" : "+r"(unused));
  return unused;
}

static void* work(void* go) {
  char* const page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sem_wait(go);
  for (int i = 0; i < kFaults; i++) {
    *(volatile char*)page = 1;
    madvise(page, 1, MADV_DONTNEED);
  }
  return NULL;
}

static void* spawn(void* signals) {
  static pthread_t workers[kMostWorkers];
  sem_t go;
  sem_init(&go, 0, 0);
  const struct timespec moment = {.tv_nsec = 300000};
  int count = 0;
  while (sigtimedwait(signals, NULL, &moment) < 0) {
    if (count < kMostWorkers) workers[count++] = start(work, &go);
  }
  for (int i = 0; i < count; i++) sem_post(&go);
  for (int i = 0; i < count; i++) pthread_join(workers[i], NULL);
  printf("%d\n", count);
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR2);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  alarm(100);
  for (long i = strtol(argv[1], NULL, 10); i > 0; i--) start(idle, NULL);
  const pthread_t last = start(strcmp(argv[2], "spin") == 0 ? last_spin : spawn, &signals);
  puts("ready");
  fflush(stdout);
  return pthread_join(last, NULL);
}
