// Takes a time in proportion to THOUSANDS, the steps of a chain of multiplications.
// usage: fixed_work THOUSANDS
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  unsigned long state = 1;
  for (long steps = 1000 * atol(argv[1]); steps > 0; --steps) {
    state = state * 6364136223846793005UL + 1;
    __asm__ volatile("" : "+r"(state));
  }
  return 0;
}
