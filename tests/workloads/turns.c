// Five functions with different page-fault rates take turns of random length. It prints each one's
// true count of faults.
// usage: turns uneven SECONDS SEED    turns of 100 to 1000 microseconds, in random order
//        turns equal SECONDS SEED     two functions with one rate: turns of 50 ms and of 200 µs
// flags: -fno-omit-frame-pointer
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { PAGE = 4096, SPINS_PER_STEP = 8000, FUNCTIONS = 5 };
static const size_t REGION = (size_t)16 << 30;
static volatile char* region;
static size_t next_page;

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return ((double)now.tv_sec * 1e6) + ((double)now.tv_nsec / 1e3);
}

// Runs `steps` steps, of which `share` take a fault: reading an untouched page maps the zero page.
static inline __attribute__((always_inline)) long work(long steps, double share) {
  long faults = 0;
  for (long step = 1; step <= steps; step++) {
    if ((double)faults + 0.5 < (double)step * share) {
      (void)region[next_page++ * PAGE % REGION];
      faults++;
    }
    for (int i = 0; i < SPINS_PER_STEP; i++) __asm__ volatile("" : "+r"(i));
  }
  return faults;
}

// The label keeps the compiler from merging them.
#define FUNCTION(name)                                                         \
  __attribute__((noinline, aligned(64))) long name(long steps, double share) { \
    __asm__ volatile(".Lin_" #name "%=:" ::);                                  \
    return work(steps, share);                                                 \
  }
FUNCTION(first)
FUNCTION(second)
FUNCTION(third)
FUNCTION(fourth)
FUNCTION(fifth)

static long (*const functions[FUNCTIONS])(long, double) = {first, second, third, fourth, fifth};
static const char* const names[FUNCTIONS] = {"first", "second", "third", "fourth", "fifth"};
static long faults[FUNCTIONS];
static double step_us[FUNCTIONS] = {4, 4, 4, 4, 4};

// Learns how long a step takes, leaving out the turns that were preempted.
static void take_turn(int function, double share, double length_us) {
  const long steps = 1 + (long)(length_us / step_us[function]);
  const double start = now_us();
  faults[function] += functions[function](steps, share);
  const double taken = (now_us() - start) / (double)steps;
  if (taken < 2 * step_us[function]) step_us[function] += (taken - step_us[function]) / 8;
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  region = mmap(0, REGION, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (region == MAP_FAILED) return 1;
  madvise((void*)region, REGION, MADV_NOHUGEPAGE);
  srand48(strtol(argv[3], NULL, 10));
  static const double shares[FUNCTIONS] = {1, 0.5, 0.25, 0.1, 0};
  for (const double end = now_us() + (1e6 * strtod(argv[2], NULL)); now_us() < end;) {
    if (strcmp(argv[1], "uneven") == 0) {
      const int function = (int)(lrand48() % FUNCTIONS);
      take_turn(function, shares[function], 100 + (900 * drand48()));
      continue;
    }
    take_turn(0, 0.5, 50000);
    for (int i = 0; i < 250; i++) {
      take_turn(1, 0.5, 200);
      take_turn(4, 0, 200);
    }
  }
  for (int i = 0; i < FUNCTIONS; i++) printf("%s %ld\n", names[i], faults[i]);
}
