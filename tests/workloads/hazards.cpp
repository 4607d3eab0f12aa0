// Ways in which control leaves the straight path. Each mode runs inside the function of that name,
// and calls tick() a known number of times. It prints that number, and calls tick() once more.
// usage: hazards MODE
// flags: -O1
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define KEPT extern "C" __attribute__((noinline))

namespace {
long ticks;
volatile long alarms, turns;
char* volatile guarded;
sigjmp_buf landing;
char* self;
void (*volatile loaded)(long);
}  // namespace

KEPT void tick() { __atomic_add_fetch(&ticks, 1, __ATOMIC_RELAXED); }

KEPT void* worker(void*) {
  for (int i = 0; i < 100; i++) tick();
  return nullptr;
}

KEPT void threads() {
  std::array<pthread_t, 3> all{};
  for (pthread_t& thread : all) pthread_create(&thread, nullptr, worker, nullptr);
  for (const pthread_t thread : all) pthread_join(thread, nullptr);
}

KEPT void keeps_cloning() {
  std::array<pthread_t, 60> all{};
  for (pthread_t& thread : all) pthread_create(&thread, nullptr, worker, nullptr);
  for (const pthread_t thread : all) pthread_join(thread, nullptr);
}

KEPT void children() {
  if (fork() == 0) {
    worker(nullptr);
    _exit(0);
  }
  char mode[] = "threads";
  char* words[] = {self, mode, nullptr};
  posix_spawn(nullptr, self, nullptr, nullptr, words, environ);
  for (int status = 0; wait(&status) > 0;) ticks += status;
}

KEPT void thread_execs() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr, [](void*) -> void* { _exit(execl(self, self, "recurse", nullptr)); },
      nullptr);
  pause();
}

KEPT void on_alarm(int) { alarms = alarms + 1; }

// Timer signals land anywhere in a loop, and then in a system call.
KEPT void interrupted() {
  signal(SIGALRM, on_alarm);
  while (alarms < 50) {
    const long before = alarms;
    const itimerval once{{0, 0}, {0, 100 + 37 * before}};
    setitimer(ITIMER_REAL, &once, nullptr);
    while (alarms == before) {
      for (long i = 0; i < 40; i++) tick();
      if (before == 49) usleep(2000);
    }
  }
}

KEPT void on_fault(int) { mprotect(guarded, 1, PROT_READ | PROT_WRITE); }

// A store faults in the middle of a loop, and the handler runs on a stack above this function's.
KEPT void faults() {
  const long page = sysconf(_SC_PAGESIZE);
  char* const area = static_cast<char*>(
      mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  guarded = area + page;
  mprotect(guarded, 1, PROT_READ);
  struct sigaction action{};
  action.sa_handler = on_fault;
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
  for (long i = -10; i < 10; i++) {
    guarded[i] = 1;
    tick();
  }
  mprotect(guarded, 1, PROT_READ);
  memset(area, 2, 2 * page);
}

KEPT void on_trap(int) { tick(); }

KEPT void own_traps() {
  signal(SIGTRAP, on_trap);
  for (int i = 0; i < 3; i++) raise(SIGTRAP);
}

KEPT void descend(int depth) {
  if (depth > 0) descend(depth - 1);
  tick();
}
KEPT void recurse() { descend(9); }

KEPT void jumps_out() {
  tick();
  siglongjmp(landing, 1);
}

namespace shapes {
template <int N>
__attribute__((noinline)) void throws() {
  tick();
  throw int{N};
}
template <int N>
__attribute__((noinline)) void many() {
  for (int i = 0; i < N; i++) tick();
}
template <int... N>
void all_of() {
  (many<N>(), ...);
}
}  // namespace shapes

// It rewrites a call's callee in place: first a bare return, then a jump over a trap to a return.
KEPT void rewrites() {
#ifdef __x86_64__
  const unsigned char versions[2][12] = {{0x90, 0xc3}, {0xeb, 0x01, 0xcc, 0xc3}};
#else
  const unsigned versions[2][3] = {{0xd503201f, 0xd65f03c0}, {0x14000002, 0xd4200000, 0xd65f03c0}};
#endif
  char* const code = static_cast<char*>(
      mmap(nullptr, 12, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (int i = 0; i < 10; i++) {
    memcpy(code, versions[i % 2], 12);
    __builtin___clear_cache(code, code + 12);
    reinterpret_cast<void (*)()>(code)();
    tick();
  }
}

// Instructions that cannot be stepped one at a time, or only very slowly.
KEPT void unsteppable() {
  for (long i = 0; i < 10; i++) {
#ifdef __x86_64__
    static char block[1 << 20];
    char* to = block;
    long count = sizeof block;
    asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(1) : "memory");
#else
    // A compare-and-swap that succeeds every other time.
    asm volatile("1: ldaxr x9, [%0]; cmp x9, %1; b.ne 2f; stlxr w9, %2, [%0]; cbnz w9, 1b; 2:"
                 :
                 : "r"(&turns), "r"(i / 2), "r"(i / 2 + 1)
                 : "x9", "cc", "memory");
#endif
    tick();
  }
}

// A thread that is already running calls a function that dlopen brings in.
KEPT void loads() {
  pthread_t thread;
  pthread_create(
      &thread, nullptr,
      [](void*) -> void* {
        while (!loaded) usleep(1000);
        loaded(0);
        return nullptr;
      },
      nullptr);
  loaded = reinterpret_cast<void (*)(long)>(dlsym(dlopen("libz.so.1", RTLD_NOW), "compressBound"));
  pthread_join(thread, nullptr);
}

KEPT void waits() {
  signal(SIGTERM, on_alarm);
  puts("ready");
  fflush(stdout);
  while (alarms == 0) turns = turns + 1;
  threads();
}

int main(int argc, char** argv) {
  self = argv[0];
  char signal_stack[1 << 16];
  const stack_t alternate{signal_stack, 0, sizeof signal_stack};
  sigaltstack(&alternate, nullptr);
  const auto is = [&](const char* mode) { return argc > 1 && strcmp(argv[1], mode) == 0; };
#define MODE(name) \
  if (is(#name)) name()
  MODE(threads);
  MODE(keeps_cloning);
  MODE(children);
  MODE(thread_execs);
  MODE(interrupted);
  MODE(faults);
  MODE(own_traps);
  MODE(recurse);
  MODE(rewrites);
  MODE(unsteppable);
  MODE(loads);
  MODE(waits);
  if (is("many")) shapes::all_of<1, 2, 3, 4, 5, 6, 7>();
  if (is("jumps_out") && sigsetjmp(landing, 0) == 0) jumps_out();
  try {
    if (is("throws")) shapes::throws<1>();
  } catch (int) {  // NOLINT(bugprone-empty-catch): landing here is the point.
  }
  printf("%ld\n", ticks);
  tick();
}
