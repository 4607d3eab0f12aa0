// The yardstick for step traces: runs a single-threaded command one instruction at a time, and
// writes each instruction's address and 16 bytes of code to FILE.
// usage: naive_stepper FILE COMMAND...
#include <elf.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static long program_counter(pid_t pid) {
  struct user_regs_struct registers;
  struct iovec buffer = {&registers, sizeof registers};
  ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &buffer);
#ifdef __x86_64__
  return (long)registers.rip;
#else
  return (long)registers.pc;
#endif
}

int main(int argc, char** argv) {
  FILE* out = argc > 2 ? fopen(argv[1], "we") : NULL;
  if (!out) return 2;
  const pid_t pid = fork();
  if (pid == 0) {
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    execv(argv[2], argv + 2);
    _exit(127);
  }
  int status = 0;
  while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
    const long pc = program_counter(pid);
    const long step[] = {pc, ptrace(PTRACE_PEEKTEXT, pid, pc, 0),
                         ptrace(PTRACE_PEEKTEXT, pid, pc + 8, 0)};
    fwrite(step, sizeof step, 1, out);
    ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
  }
  return fclose(out) == 0 ? WEXITSTATUS(status) : 2;
}
