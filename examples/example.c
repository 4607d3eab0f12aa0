// Two functions that take equal time for different reasons. A profile of time cannot tell them
// apart; one weighted by a counter can.
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

enum { kTurns = 5, kStepsPerClockReading = 20000 };
static const double kTurnSeconds = 0.2;
static const size_t kTableWords = (size_t)1 << 24;  // 128 MB: more than a cache holds

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline uint64_t next_random(uint64_t state) {
  state ^= state << 13;
  state ^= state >> 7;
  return state ^ (state << 17);
}

// Hops about a large table. The first visit to a page faults, and most visits miss the caches.
__attribute__((noinline)) uint64_t miss_caches(uint64_t* table, uint64_t state) {
  for (const double end = cpu_seconds() + kTurnSeconds; cpu_seconds() < end;) {
    for (int step = 0; step < kStepsPerClockReading; step++) {
      state = next_random(state) + table[state % kTableWords]++;
    }
  }
  return state;
}

// Branches on random bits, and touches no memory.
__attribute__((noinline)) uint64_t miss_branches(uint64_t state) {
  for (const double end = cpu_seconds() + kTurnSeconds; cpu_seconds() < end;) {
    for (int step = 0; step < kStepsPerClockReading; step++) {
      state = next_random(state);
      if (state & 1) __asm__ volatile("nop");  // which the compiler cannot make branch-free
    }
  }
  return state;
}

int main(void) {
  const size_t size = kTableWords * sizeof(uint64_t);
  uint64_t* table = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (table == MAP_FAILED) {
    perror("example: mmap");
    return 1;
  }
  madvise(table, size, MADV_NOHUGEPAGE);
  uint64_t state = 1;
  for (int turn = 0; turn < kTurns; turn++) state = miss_branches(miss_caches(table, state));
  return 0;
}
