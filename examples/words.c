// Counts the words "the" in some long lines of text. It is slow, and pmuprof-guide(7) finds why.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { kLines = 150, kLineLength = 16000 };

__attribute__((noinline)) void make_line(char* line, unsigned seed) {
  static const char letters[] = "THEthe  ";
  for (size_t i = 0; i < kLineLength; i++) {
    seed = seed * 1103515245 + 12345;
    line[i] = letters[(seed >> 16) % 8];
  }
  line[kLineLength] = '\0';
}

__attribute__((noinline)) void lower_case(char* line) {
  for (size_t i = 0; i < strlen(line); i++) {
    line[i] = (char)tolower((unsigned char)line[i]);
  }
}

__attribute__((noinline)) int count_the(const char* line) {
  int count = 0;
  while ((line = strstr(line, " the ")) != NULL) {
    count++;
    line += 4;
  }
  return count;
}

int main(void) {
  static char line[kLineLength + 1];
  int count = 0;
  for (unsigned number = 0; number < kLines; number++) {
    make_line(line, number);
    lower_case(line);
    count += count_the(line);
  }
  printf("%d\n", count);
  return 0;
}
