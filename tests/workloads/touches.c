// Takes exactly 40 page faults in a variable and 100 in an anonymous map, all in `touch`.

#include <stddef.h>
#include <sys/mman.h>

// The stride is no less than a page on any system.
enum { kStride = 1 << 16, kInVariable = 40, kInMap = 100 };

static char zeroed_pages[(kInVariable + 1) * kStride];

__attribute__((noinline, used)) void touch(volatile char* bytes, size_t count) {
  for (size_t i = 1; i <= count; ++i) bytes[i * kStride - 1] = 1;
}

static void forbid_huge_pages(char* bytes, size_t size) {
  char* const first_page = bytes + (-(size_t)bytes % kStride);
  madvise(first_page, size - kStride, MADV_NOHUGEPAGE);
}

int main(void) {
  const size_t size = (size_t)(kInMap + 1) * kStride;
  char* const map = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == MAP_FAILED) return 1;
  forbid_huge_pages(map, size);
  forbid_huge_pages(zeroed_pages, sizeof zeroed_pages);
  touch(zeroed_pages, kInVariable);
  touch(map, kInMap);
  return 0;
}
