// Two threads do fixed work, so its user instruction count is repeatable.
// usage: two_threads MILLIONS_OF_ROUNDS [TIMES_AS_MANY_IN_THE_OTHER]
#include <pthread.h>
#include <stdlib.h>

__attribute__((noinline)) void main_work(long rounds) {
  for (long i = 0; i < rounds; i++) __asm__ volatile("" : "+r"(i));
}

__attribute__((noinline)) void* other_work(void* rounds) {
  const long count = *(const long*)rounds;
  for (long i = 0; i < count; i++) __asm__ volatile("" : "+r"(i));
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const long rounds = 1000000 * strtol(argv[1], NULL, 10);
  long other_rounds = rounds * (argc > 2 ? strtol(argv[2], NULL, 10) : 1);
  pthread_t thread = 0;
  if (pthread_create(&thread, NULL, other_work, &other_rounds) != 0) return 1;
  main_work(rounds);
  return pthread_join(thread, NULL);
}
