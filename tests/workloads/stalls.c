// Threads that wait in known ways, and time themselves.
//
// usage: stalls mixed MILLISECONDS     Prints "function nanoseconds" lines, summed over threads.
//        stalls hectic MILLISECONDS    The same, with two more threads that switch all the time.
//        stalls pool THREADS           Idle threads, and one that works until its input ends.
//        stalls relay MILLISECONDS [WORK]
//                                      Two threads wake each other. Prints rounds and switches.
// flags: -fno-optimize-sibling-calls
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))

enum { kClients = 8, kFunctions = 9 };
static const char* const kNames[kFunctions] = {"crunch",   "update_table", "ask_server",
                                               "time_out", "nap",          "await_request",
                                               "answer",   "relay_forth",  "relay_back"};
static atomic_long spent[kFunctions];
static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER;
static int requests[2];
static int replies[kClients][2];
static long deadline;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline void spin(long rounds) {
  for (long i = 0; i < rounds; i++) __asm__ volatile("" : "+r"(i));
}

static void put(int pipe, char byte) {
  if (write(pipe, &byte, 1) != 1) abort();
}

static char get(int pipe) {
  char byte = 0;
  if (read(pipe, &byte, 1) != 1) abort();
  return byte;
}

#define TIMED(slot, call)         \
  do {                            \
    const long start = now();     \
    call;                         \
    spent[slot] += now() - start; \
  } while (0)

FRAME void crunch(long rounds) { spin(rounds); }

FRAME void update_table(void) {
  pthread_mutex_lock(&table);
  spin(1000000);
  pthread_mutex_unlock(&table);
}

FRAME void ask_server(int client) {
  put(requests[1], (char)client);
  get(replies[client][0]);
}

FRAME void time_out(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  const long end = now() + 3000000;
  pthread_mutex_lock(&mutex);
  pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC,
                         &(struct timespec){end / 1000000000, end % 1000000000});
  pthread_mutex_unlock(&mutex);
}

FRAME void nap(int microseconds) { usleep((useconds_t)microseconds); }

FRAME int await_request(void) { return get(requests[0]); }

FRAME void answer(int client) {
  spin(700000);
  put(replies[client][1], 0);
}

static void* run_client(void* number) {
  unsigned seed = (unsigned)(long)number;
  while (now() < deadline) {
    TIMED(0, crunch(rand_r(&seed) % 3000000));
    TIMED(1, update_table());
    TIMED(2, ask_server((int)(long)number));
    if (rand_r(&seed) % 2) TIMED(3, time_out());
    TIMED(4, nap(rand_r(&seed) % 600));
  }
  return NULL;
}

static void* run_server(void* unused) {
  for (;;) {
    int client = 0;
    TIMED(5, client = await_request());
    if (client == kClients) return unused;
    TIMED(6, answer(client));
  }
}

static void run_mixed(void) {
  pthread_t server;
  pthread_t clients[kClients];
  pthread_create(&server, NULL, run_server, NULL);
  for (long i = 0; i < kClients; i++) pthread_create(&clients[i], NULL, run_client, (void*)i);
  for (int i = 0; i < kClients; i++) pthread_join(clients[i], NULL);
  put(requests[1], kClients);
  pthread_join(server, NULL);
}

static pthread_barrier_t started;

FRAME void* await_job(void* unused) {
  pthread_barrier_wait(&started);
  get(requests[0]);
  return unused;
}

static void run_pool(long threads) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_barrier_init(&started, NULL, (unsigned)threads + 1);
  for (long i = 0; i < threads; i++) pthread_create(&(pthread_t){0}, &small, await_job, NULL);
  pthread_barrier_wait(&started);
  puts("ready");
  fflush(stdout);
  while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0) {
    crunch(3000000);
    nap(20000);
  }
}

static long relay_work;
static long rounds;
static int forth[2];
static int back[2];

FRAME void relay_back(void) {
  while (get(forth[0]) != 0) {
    spin(relay_work);
    put(back[1], 0);
  }
}

static void* run_back(void* unused) {
  TIMED(8, relay_back());
  return unused;
}

FRAME void relay_forth(void) {
  for (; now() < deadline; rounds++) {
    spin(relay_work);
    put(forth[1], 1);
    get(back[0]);
  }
}

static void* run_relay(void* unused) {
  pthread_t other;
  if (pipe(forth) != 0 || pipe(back) != 0) abort();
  pthread_create(&other, NULL, run_back, NULL);
  TIMED(7, relay_forth());
  put(forth[1], 0);
  pthread_join(other, NULL);
  return unused;
}

/// Threads on different CPUs wake each other too slowly.
static void* run_relay_on_one_cpu(void* unused) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  CPU_SET((unsigned)sched_getcpu(), &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
  return run_relay(unused);
}

int main(int argc, char** argv) {
  if (argc < 3 || pipe(requests) != 0) return 2;
  for (int i = 0; i < kClients; i++) {
    if (pipe(replies[i]) != 0) return 1;
  }
  deadline = now() + atol(argv[2]) * 1000000;
  if (argc > 3) relay_work = atol(argv[3]);
  if (strcmp(argv[1], "pool") == 0) {
    run_pool(atol(argv[2]));
  } else if (strcmp(argv[1], "relay") == 0) {
    run_relay_on_one_cpu(NULL);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld\n", rounds, usage.ru_nvcsw + usage.ru_nivcsw);
  } else {
    const int is_hectic = strcmp(argv[1], "hectic") == 0;
    pthread_t relay;
    if (is_hectic) pthread_create(&relay, NULL, run_relay_on_one_cpu, NULL);
    run_mixed();
    if (is_hectic) pthread_join(relay, NULL);
    for (int i = 0; i < kFunctions; i++) printf("%s %ld\n", kNames[i], (long)spent[i]);
  }
}
