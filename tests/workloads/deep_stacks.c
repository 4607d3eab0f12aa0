// Spins at the end of ever new call paths, through functions that are chosen at random.
// usage: deep_stacks DEPTH ROUNDS
// flags: -fno-optimize-sibling-calls
#include <stdlib.h>

static unsigned long state = 1;
static volatile unsigned long sink;
static void (*functions[8])(int);

#define FUNCTION(name)                                          \
  __attribute__((noinline)) static void name(int depth) {       \
    state = state * 6364136223846793005UL + __LINE__ * 2UL + 1; \
    if (depth > 0) functions[state >> 61U](depth - 1);          \
    for (int i = 0; depth == 0 && i < 100000; ++i) ++sink;      \
  }

FUNCTION(f0)
FUNCTION(f1)
FUNCTION(f2)
FUNCTION(f3)
FUNCTION(f4)
FUNCTION(f5)
FUNCTION(f6)
FUNCTION(f7)

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  void (*const all[8])(int) = {f0, f1, f2, f3, f4, f5, f6, f7};
  for (int i = 0; i < 8; ++i) functions[i] = all[i];
  for (long round = atol(argv[2]); round > 0; --round) f0(atoi(argv[1]));
  return 0;
}
