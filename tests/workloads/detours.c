// Control flow that is no plain call and return: a tail call, a call through the PLT, a signal
// and a longjmp, all under tour().
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#define KEPT __attribute__((noinline))

static volatile long work;
static jmp_buf way_out;

KEPT void leaf(void) { work++; }

KEPT void hand_over(void) {
  work++;
  leaf();
}

KEPT void on_signal(int number) {
  leaf();
  work += number;
}

KEPT void give_up(void) {
  if (work >= 0) longjmp(way_out, 1);
}

KEPT void attempt(void) {
  give_up();
  work++;
}

KEPT void after(void) { work--; }

KEPT void tour(const char* text) {
  for (volatile int i = 0; i < 3; i++) hand_over();
  work += (long)strlen(text);
  raise(SIGUSR1);
  if (setjmp(way_out) == 0) attempt();
  after();
  work++;
}

int main(int argc, char** argv) {
  signal(SIGUSR1, on_signal);
  tour(argv[argc - 1]);
  puts("done");
}
