// Places that are hard to unwind from. Each mode spins in one, under main > MODE_root.
// usage: stacks leaf|signal|vdso|plt|deep|array|abyss|realign|jit|bare|thread MILLISECONDS
// flags: -fomit-frame-pointer -fno-optimize-sibling-calls -fno-builtin
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#define FRAME __attribute__((noinline, used))

static volatile long sink;
static long milliseconds;

static int running(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000 < milliseconds;
}

FRAME void leaf(void) { ++sink; }

// Nearly all prologue and epilogue.
FRAME long saver(long a, long b, long c, long d) {
  leaf();
  return a * b + c * d;
}

FRAME void spin(void) {
  for (long i = 0; i < 200000; i++) sink = saver(i, sink, i + 1, sink);
}

FRAME void leaf_root(void) { spin(); }

FRAME void handler(int signal) {
  spin();
  sink = signal;
}

FRAME void signal_root(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
}

FRAME void vdso_root(void) {
  struct timespec now;
  for (int i = 0; i < 50000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void plt_root(void) {
  for (int i = 0; i < 500000; i++) sink = abs((int)sink);
}

FRAME void descend(int depth) {
  volatile char locals[160];
  locals[0] = 1;
  if (depth > 1) {
    descend(depth - 1);
  } else {
    spin();
  }
  sink = (unsigned char)locals[0];
}

FRAME void deep_root(void) { descend(100); }
FRAME void abyss_root(void) { descend(1000); }

FRAME void array_root(void) {
  char array[16384];
  memset(array, 1, sizeof array);
  spin();
  sink = (unsigned char)array[sink % 2];
}

// Its frame's address takes an expression to find.
FRAME void realign_root(void) {
  _Alignas(64) char aligned[64];
  char sized[16 + sink % 2];
  memset(aligned, 1, sizeof aligned);
  memset(sized, 1, sizeof sized);
  spin();
}

// Both call their argument and have no unwind table. Only the first keeps a frame pointer.
#ifdef __x86_64__
__asm__(
    ".text\n"
    "framed: push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret\n"
    ".type bare,@function\n"
    "bare: push %rax; call *%rdi; pop %rax; ret\n"
    ".size bare,.-bare\n");
#else
__asm__(
    ".text\n"
    "framed: stp x29,x30,[sp,-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],16; ret\n"
    ".type bare,@function\n"
    "bare: str x30,[sp,-16]!; blr x0; ldr x30,[sp],16; ret\n"
    ".size bare,.-bare\n");
#endif
__attribute__((visibility("hidden"))) extern const char framed[];
__attribute__((visibility("hidden"))) void bare(void (*)(void));

FRAME void jit_root(void) {
  static char* code;
#ifdef __aarch64__
  // There, only a frame pointer of its own tells where the caller of generated code has its frame.
  sink = (long)__builtin_frame_address(0);
#endif
  if (code == NULL) {
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, framed, 32);
    __builtin___clear_cache(code, code + 32);
  }
  ((void (*)(void (*)(void)))code)(spin);
}

// It keeps a frame pointer, which would lead from `bare` straight to main.
FRAME void bare_root(void) {
  sink = (long)__builtin_frame_address(0);
  bare(spin);
}

FRAME void* thread_entry(void* unused) {
  while (running()) spin();
  return unused;
}

FRAME void thread_root(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, thread_entry, NULL);
  pthread_join(thread, NULL);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*root)(void);
  } modes[] = {{"leaf", leaf_root},   {"signal", signal_root},   {"vdso", vdso_root},
               {"plt", plt_root},     {"deep", deep_root},       {"array", array_root},
               {"abyss", abyss_root}, {"realign", realign_root}, {"jit", jit_root},
               {"bare", bare_root},   {"thread", thread_root}};
  if (argc != 3) return 2;
  milliseconds = atol(argv[2]);
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    if (strcmp(argv[1], modes[i].name) != 0) continue;
    while (running()) modes[i].root();
    return 0;
  }
  return 2;
}
