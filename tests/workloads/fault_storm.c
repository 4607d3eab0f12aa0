// Takes page faults as fast as it can, in `storm` and `lesser` by turns.
// usage: fault_storm ROUNDS FAULTS_IN_STORM FAULTS_IN_LESSER
// flags: -fno-optimize-sibling-calls
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

// Reading maps the zero page, which is the cheapest fault there is.
__attribute__((noinline)) void storm(const volatile char* bytes, size_t size, size_t page) {
  for (size_t at = 0; at < size; at += page) (void)bytes[at];
}

__attribute__((noinline)) void lesser(const volatile char* bytes, size_t size, size_t page) {
  for (size_t at = size; at > 0; at -= page) (void)bytes[at - page];
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const size_t page = (size_t)getpagesize();
  const size_t first = page * strtoul(argv[2], NULL, 10);
  const size_t second = page * strtoul(argv[3], NULL, 10);
  char* const map = mmap(NULL, first + second, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == MAP_FAILED) return 1;
  madvise(map, first + second, MADV_NOHUGEPAGE);
  for (long round = strtol(argv[1], NULL, 10); round > 0; --round) {
    storm(map, first, page);
    lesser(map + first, second, page);
    madvise(map, first + second, MADV_DONTNEED);
  }
  return 0;
}
