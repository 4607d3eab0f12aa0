#include "report/check/programs.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <ctime>

#include "core/base/text.hpp"

namespace {

constexpr std::uint64_t kRoundsOfTime = 20'000;

[[gnu::always_inline]] inline void run_rounds(std::uint64_t rounds) {
#if defined(__x86_64__)
  __asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(rounds) : : "cc");
#elif defined(__aarch64__)
  __asm__ volatile("1: .rept 8; nop; .endr; subs %0, %0, #1; b.ne 1b" : "+r"(rounds) : : "cc");
#else
  while (--rounds != 0) __asm__ volatile("" : "+r"(rounds));
#endif
}

/// Out of every cache, however large.
[[gnu::always_inline]] inline void evict([[maybe_unused]] const volatile char* line) {
#if defined(__x86_64__)
  __asm__ volatile("clflush (%0); mfence" : : "r"(line) : "memory");
#elif defined(__aarch64__)
  __asm__ volatile("dc civac, %0; dsb ish" : : "r"(line) : "memory");
#endif
}

[[gnu::always_inline]] inline std::uint64_t next_random(std::uint64_t& state) {
  state = (state * 6'364'136'223'846'793'005U) + 1'442'695'040'888'963'407U;
  return state >> 40U;
}

pmuprof::Nanos thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<pmuprof::Nanos>((time.tv_sec * 1'000'000'000) + time.tv_nsec);
}

}  // namespace

// They are exported, and called through pointers so that the compiler makes no copies of them.
extern "C" {

[[gnu::noinline]] void pmuprof_check_loop(std::uint64_t rounds) { run_rounds(rounds); }

[[gnu::noinline]] void pmuprof_check_time(std::uint64_t& /*state*/) { run_rounds(kRoundsOfTime); }

[[gnu::noinline]] void pmuprof_check_cache(std::uint64_t& state) {
  std::array<volatile char, 4096> lines{};
  for (int i = 0; i < 4000; ++i) {
    const volatile char* const line = lines.data() + (next_random(state) % lines.size());
    evict(line);
    state += static_cast<std::uint64_t>(*line);
  }
}

[[gnu::noinline]] void pmuprof_check_branches(std::uint64_t& state) {
  for (int i = 0; i < 20'000; ++i) {
    if ((next_random(state) & 1U) != 0) __asm__ volatile("nop");
  }
}

/// Most of its time is in user code, where a timer can see it.
[[gnu::noinline]] void pmuprof_check_faults(volatile char* memory, std::size_t page_size,
                                            std::uint64_t rounds) {
  for (std::size_t page = 0; page < pmuprof::check_program::kPageFaults; ++page) {
    memory[page * page_size] = 1;
    run_rounds(rounds);
  }
}

[[gnu::noinline]] void pmuprof_check_inner(std::uint64_t& state) {
  std::array<volatile std::uint64_t, 32> frame;  // Beyond the red zone.
  frame.front() = next_random(state);
}

[[gnu::noinline]] void pmuprof_check_outer(std::uint64_t& state) {
  for (int i = 0; i < 20'000; ++i) pmuprof_check_inner(state);
}

[[gnu::noinline]] int pmuprof_check_caller() {
  using pmuprof::check_program::kPageFaults;
  using Phase = void (*)(std::uint64_t&);
  std::uint64_t state = 1;
  std::uint64_t rounds_in_phase = 0;
  for (const volatile Phase phase :
       {pmuprof_check_time, pmuprof_check_cache, pmuprof_check_time, pmuprof_check_branches}) {
    const pmuprof::Nanos end = thread_time() + pmuprof::check_program::kTimeOfPhase;
    std::uint64_t calls = 0;
    for (; thread_time() < end; ++calls) phase(state);
    if (phase == pmuprof_check_time) rounds_in_phase = calls * kRoundsOfTime;
  }
  const auto page_size = static_cast<std::size_t>(getpagesize());
  void* const memory = mmap(nullptr, kPageFaults * page_size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 1;
  madvise(memory, kPageFaults * page_size, MADV_NOHUGEPAGE);
  auto* const volatile touch = pmuprof_check_faults;
  touch(static_cast<char*>(memory), page_size, (rounds_in_phase / kPageFaults) + 1);
  return 0;
}

}  // extern "C"

namespace pmuprof::check_program {
namespace {

constexpr std::string_view kPhases = "phases";
constexpr std::string_view kMisses = "misses";
constexpr std::string_view kCalls = "calls";

Command command_for(std::string argument) {
  return {.words = {"/proc/self/exe", std::string(kFlag), std::move(argument)}};
}

}  // namespace

Command loop(std::uint64_t rounds) { return command_for(std::to_string(rounds)); }
Command phases() { return command_for(std::string(kPhases)); }
Command calls() { return command_for(std::string(kCalls)); }
Command misses() { return command_for(std::string(kMisses)); }

int run(std::string_view argument) {
  auto* const volatile run_phases = pmuprof_check_caller;
  auto* const volatile run_loop = pmuprof_check_loop;
  auto* const volatile repeated = argument == kMisses ? pmuprof_check_cache : pmuprof_check_outer;
  if (argument == kPhases) return run_phases();
  if (argument == kMisses || argument == kCalls) {
    std::uint64_t state = 1;
    for (const Nanos end = thread_time() + (4 * kTimeOfPhase); thread_time() < end;)
      repeated(state);
    return 0;
  }
  const std::uint64_t rounds = parse_unsigned(argument).value_or(0);
  if (rounds != 0) run_loop(rounds);
  return rounds != 0 ? 0 : 2;
}

}  // namespace pmuprof::check_program
