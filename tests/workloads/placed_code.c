// Runs a loop from a place that its first argument chooses. Then it prints its pid, and waits for
// the end of its input. Built as a library with -DLIBRARY, it has only `moved_loop`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

enum { kPage = 4096, kRunnable = PROT_READ | PROT_EXEC, kWritable = PROT_READ | PROT_WRITE };
typedef void (*Loop)(long);

// It has a page to itself.
__attribute__((noinline, section("moved"), aligned(kPage))) void moved_loop(long turns) {
  for (volatile long turn = 0; turn < turns; turn = turn + 1) {
  }
}
__asm__(".pushsection moved,\"ax\"\n.subsection 1\n.balign 4096\n.popsection");

#ifndef LIBRARY
__attribute__((noinline, used, section("other"))) static void other_loop(long turns) {
  while (turns--) __asm__ volatile("");
}
extern char other_start[] __asm__("__start_other");
extern char other_end[] __asm__("__stop_other");

static void run(void* loop) {
  __builtin___clear_cache((char*)loop, (char*)loop + kPage);
  for (const clock_t end = clock() + (CLOCKS_PER_SEC / 10); clock() < end;) ((Loop)loop)(1000000);
}

static void* replace(void* page, const void* code, size_t size) {
  char copy[kPage];
  memcpy(copy, code, size);
  if (mmap(page, kPage, kWritable, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) exit(1);
  memcpy(page, copy, size);
  if (mprotect(page, kPage, kRunnable) != 0) exit(1);
  return page;
}

static void* replace_with_other(void* page) {
  return replace(page, other_start, (size_t)(other_end - other_start));
}

static void* load(const char* path) { return dlsym(dlopen(path, RTLD_NOW), "moved_loop"); }

static void* load_from_memfd(const char* path) {
  char link[64];
  const int file = memfd_create("plugin", 0);
  sendfile(file, open(path, O_RDONLY), NULL, 1 << 24);
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return load(link);
}

static void write_map(void* code, const char* format) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  if (format[0] == '!') unlink(path);
  FILE* const map = fopen(path, "w");
  fprintf(map, format + (format[0] == '!'), (unsigned long)code);
  fclose(map);
}

static void* generate_in_file(const char* how) {
  const int file = open("code", O_CREAT | O_RDWR | O_TRUNC, 0600);
  if (strcmp(how, "deleted") == 0) unlink("code");
  if (write(file, other_start, (size_t)(other_end - other_start)) < 0) exit(1);
  void* const code =
      mmap(NULL, kPage, kRunnable, strcmp(how, "private") == 0 ? MAP_PRIVATE : MAP_SHARED, file, 0);
  write_map(code, "%lx 40 generated\n");
  return code;
}

/// Writes the map afresh from each format, which "!" makes a new file, with a line of input
/// between.
static void generate_with_maps(char** formats) {
  for (char** format = formats; *format != NULL; ++format) {
    void* const page = mmap(NULL, kPage, kWritable, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (format != formats) getchar();
    write_map(replace_with_other(page), *format);
    run(page);
  }
}

static void* place(const char* how, char** words) {
  if (strcmp(how, "program") == 0) return replace((void*)moved_loop, (void*)moved_loop, kPage);
  if (strcmp(how, "memfd") == 0) return load_from_memfd(words[0]);
  if (strcmp(how, "file") == 0) return generate_in_file(words[0]);
  if (strcmp(how, "overwritten") == 0) return replace_with_other((void*)moved_loop);
  if (strcmp(how, "archive") == 0) {
    return mmap(NULL, kPage, kRunnable, MAP_PRIVATE, open(words[0], O_RDONLY), atol(words[1]));
  }
  void* const library = dlopen(words[0], RTLD_NOW);
  void* const loop = dlsym(library, "moved_loop");
  if (strcmp(how, "library") == 0) return replace(loop, loop, kPage);
  dlclose(library);
  return replace_with_other(loop);
}

int main(int count, char** words) {
  if (count < 2) return 2;
  if (strcmp(words[1], "maps") == 0) {
    generate_with_maps(words + 2);
  } else {
    void* const loop = place(words[1], words + 2);
    if (getenv("ENDLESS") != NULL) fclose(fopen("placed", "w"));
    while (getenv("ENDLESS") != NULL && access("placed", F_OK) == 0) run(loop);
    run(loop);
  }
  printf("%d\n", getpid());
  fflush(stdout);
  while (getchar() != EOF) {
  }
  return 0;
}
#endif
