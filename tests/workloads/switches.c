// Well-known code that has no unwind table, or that moves to another stack.
// usage: switches clone|fiber|planted|trampoline MILLISECONDS
// flags: -fomit-frame-pointer -fno-optimize-sibling-calls
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline, used))

static volatile long sink;
static _Alignas(16) char other_stack[1 << 16];

FRAME void spin(void) {
  for (long i = 0; i < 500000; i++) sink += i;
}

FRAME int child(void* unused) { return unused != NULL; }

FRAME void clone_root(void) {
  waitpid(clone(child, other_stack + sizeof other_stack, SIGCHLD, NULL), NULL, 0);
}

FRAME void fiber(void) { spin(); }

FRAME void fiber_root(void) {
  ucontext_t home;
  ucontext_t away;
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
  away.uc_link = &home;
  makecontext(&away, fiber, 0);
  swapcontext(&home, &away);
}

// `run_planted` runs a function on a stack whose base is the start of `finish`, just after the end
// of `neighbour`. `trampoline` calls its argument as those of CPython 3.12 do.
#ifdef __x86_64__
__asm__(
    ".text\n"
    "run_planted: push %rbx; mov %rsp,%rbx; mov %rsi,%rsp\n"
    "  lea finish(%rip),%rax; push %rax; jmp *%rdi\n"
    ".type neighbour,@function\n"
    "neighbour: .cfi_startproc; .fill 8,1,0x90; ret; .cfi_endproc\n"
    ".size neighbour,.-neighbour\n"
    "finish: mov %rbx,%rsp; pop %rbx; ret\n"
    "trampoline: sub $8,%rsp; call *%rdi; add $8,%rsp; ret\n");
#else
__asm__(
    ".text\n"
    "run_planted: stp x19,x30,[sp,-16]!; mov x19,sp; mov sp,x1; adr x30,finish; br x0\n"
    ".type neighbour,@function\n"
    "neighbour: .cfi_startproc; ret; .cfi_endproc\n"
    ".size neighbour,.-neighbour\n"
    "finish: mov sp,x19; ldp x19,x30,[sp],16; ret\n"
    "trampoline: stp x29,x30,[sp,-16]!; mov x29,sp; blr x0; ldp x29,x30,[sp],16; ret\n");
#endif
__attribute__((visibility("hidden"))) void run_planted(void (*)(void), char* top);
__attribute__((visibility("hidden"))) extern const char trampoline[];

FRAME void planted_root(void) { run_planted(fiber, other_stack + sizeof other_stack); }

// With this section, and this name among its exports, the program passes for CPython.
__attribute__((section(".PyRuntime"), used)) static char runtime = 1;
FRAME void evaluate(void) __asm__("_PyEval_EvalFrameDefault");
FRAME void evaluate(void) { spin(); }

FRAME void trampoline_root(void) {
  static char* code;
  if (code == NULL) {
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, trampoline, 32);
    __builtin___clear_cache(code, code + 32);
  }
  ((void (*)(void (*)(void)))code)(evaluate);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*root)(void);
  } modes[] = {{"clone", clone_root},
               {"fiber", fiber_root},
               {"planted", planted_root},
               {"trampoline", trampoline_root}};
  if (argc != 3) return 2;
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    if (strcmp(argv[1], modes[i].name) != 0) continue;
    while (clock() / (CLOCKS_PER_SEC / 1000) < atol(argv[2])) modes[i].root();
    return 0;
  }
  return 2;
}
