// A short run through the dynamic linker and varied parts of the C library. It prints how many
// times it called strcmp.
// flags: -O1
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char words[40][24];
static long comparisons;

static int compare(const void* left, const void* right) {
  comparisons++;
  return strcmp(left, right);
}

int main(void) {
  for (int i = 0; i < 40; i++)
    snprintf(words[i], sizeof words[i], "%x %.3f", i * 7919 % 101, i / 7.0);
  qsort(words, 40, sizeof words[0], compare);
  printf("%ld\n", comparisons);
}
