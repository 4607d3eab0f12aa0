// Four threads or processes, each of which touches PAGES new pages and then writes WRITES times to
// the word at 0x10000000, so that its page faults and breakpoint hits are known.
// usage: known_counts threads|fork PAGES WRITES
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kWorkers = 4 };

static long pages, writes;
static volatile long* watched;

static void* work(void* unused) {
  const long page = sysconf(_SC_PAGESIZE);
  const size_t size = (size_t)((pages + 1) * page);
  char* const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (long i = 0; i < pages; i++) ((volatile char*)memory)[i * page] = 1;
  for (long i = 0; i < writes; i++) *watched = i;
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  pages = strtol(argv[2], NULL, 10);
  writes = strtol(argv[3], NULL, 10);
  watched = mmap((void*)0x10000000, sizeof *watched, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (watched == MAP_FAILED) return 1;

  if (strcmp(argv[1], "threads") == 0) {
    pthread_t threads[kWorkers];
    for (int i = 0; i < kWorkers; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < kWorkers; i++) pthread_join(threads[i], NULL);
    return 0;
  }
  for (int i = 0; i < kWorkers; i++) {
    if (fork() == 0) _exit(work(NULL) != NULL);
  }
  while (wait(NULL) > 0) {
  }
  return 0;
}
