// A child spins for 0.4 s. With an argument it is waited for; without, SIGCHLD is ignored, so that
// the kernel throws its times away.
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  (void)argv;
  if (argc == 1) signal(SIGCHLD, SIG_IGN);
  if (fork() == 0) {
    while (clock() < CLOCKS_PER_SEC * 2 / 5) {
    }
    _exit(0);
  }
  wait(NULL);
  return 0;
}
