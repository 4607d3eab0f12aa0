// Takes page faults as fast as it can: three in `storm` for each one in `lesser`.
// usage: fault_storm THOUSANDS_OF_FAULTS
// flags: -fno-optimize-sibling-calls
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kInStorm = 750, kInLesser = 250 };

// Reading maps the zero page, which is the cheapest fault there is.
__attribute__((noinline)) void storm(const volatile char* bytes, size_t page) {
  for (size_t i = 0; i < kInStorm; ++i) (void)bytes[i * page];
}

__attribute__((noinline)) void lesser(const volatile char* bytes, size_t page) {
  for (size_t i = 0; i < kInLesser; ++i) (void)bytes[(kInStorm + i) * page];
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const size_t page = (size_t)getpagesize();
  const size_t size = (kInStorm + kInLesser) * page;
  char* const map = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == MAP_FAILED) return 1;
  madvise(map, size, MADV_NOHUGEPAGE);
  for (long round = strtol(argv[1], NULL, 10); round > 0; --round) {
    storm(map, page);
    lesser(map, page);
    madvise(map, size, MADV_DONTNEED);
  }
  return 0;
}
