// Does a fixed amount of work, for comparisons: `outer` spins once itself and calls `inner`, which
// spins as long. With -DINLINED, `inner` is inlined.
// usage: steps THOUSANDS_OF_STEPS
// flags: -fno-omit-frame-pointer -fno-optimize-sibling-calls
#include <cstdlib>

#ifdef INLINED
#define PLACED __attribute__((always_inline)) inline
#else
#define PLACED __attribute__((noinline))
#endif

namespace job {

PLACED void inner(unsigned long steps) {
  for (unsigned long i = 0, x = 1; i < steps; ++i, x *= x + 3) __asm__ volatile("" : "+r"(x));
}

__attribute__((noinline)) void outer(unsigned long steps) {
  inner(steps);
  for (unsigned long i = 0, x = 1; i < steps; ++i, x *= x + 5) __asm__ volatile("" : "+r"(x));
}

}  // namespace job

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  job::outer(1000 * std::strtoul(argv[1], nullptr, 10));
  return 0;
}
