// Known control flow: walk(N) calls even() ceil(N/2) times and odd() floor(N/2) times, in turn,
// even() first. Before it comes a long stretch that no tracer should have to step through.
// usage: branches N
// flags: -O1
#include <stdio.h>
#include <stdlib.h>

static volatile long evens, odds;

__attribute__((noinline)) void even(void) { evens++; }
__attribute__((noinline)) void odd(void) { odds++; }

__attribute__((noinline)) void walk(long n) {
  for (long i = 0; i < n; i++) i % 2 ? odd() : even();
}

int main(int argc, char** argv) {
  for (volatile long i = 0; i < 50000000; i++) {
  }
  walk(argc > 1 ? atol(argv[1]) : 1001);
  printf("%ld %ld\n", evens, odds);
}
