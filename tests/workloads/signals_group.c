// Sends its process group a signal that it handles, carries on, and prints how many it got.
// usage: signals_group SIGNAL MILLISECONDS
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void carry_on(void) { __asm__ volatile(""); }

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int number = (int)strtol(argv[1], NULL, 10);
  const long length = strtol(argv[2], NULL, 10);
  const struct timespec patience = {length / 1000, length % 1000 * 1000000};
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(0, number);
  int count = 0;
  while (sigtimedwait(&set, NULL, &patience) == number) count++;
  carry_on();
  printf("%d\n", count);
  return 0;
}
