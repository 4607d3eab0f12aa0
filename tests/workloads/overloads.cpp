// Takes page faults in two overloads and an inlined function, under two callers, in two threads
// and a child process.
// flags: -fno-optimize-sibling-calls
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

[[gnu::always_inline]] inline void touch_pages(long count) {
  const long page = getpagesize();
  auto* const bytes =
      static_cast<volatile char*>(mmap(nullptr, static_cast<size_t>(count * page),
                                       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (long i = 0; i < count; ++i) bytes[i * page] = 1;
}

[[gnu::noinline]] void f(int count) { touch_pages(count); }
[[gnu::noinline]] void f(double count) { touch_pages(static_cast<long>(count)); }

[[gnu::noinline]] void left(int scale) {
  f(10 * scale);
  f(20.0 * scale);
}

[[gnu::noinline]] void right(int scale) { f(40 * scale); }

int main(int argc, char** /*argv*/) {
  std::thread([argc] {
    pthread_setname_np(pthread_self(), "helper");
    left(argc);
  }).join();
  const bool is_child = fork() == 0;
  left(argc);
  if (is_child) _exit(0);
  right(argc);
  wait(nullptr);
}
