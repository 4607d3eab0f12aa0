// What a command does on the fake kernel.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/ids.hpp"

namespace pmuprof::test {

inline constexpr Nanos kForever = ~Nanos{0};

/// Events per microsecond, by perf's name ("cycles", "branches", "LLC-load-misses", "page-faults")
/// or raw code ("r1a2"). An event that is not listed never happens.
using Rates = std::map<std::string, double>;

/// A 3 GHz core that runs ordinary code.
Rates ordinary_rates();

/// One stay in a function.
struct Turn {
  /// A function of the program's executable; see tests/workloads/simulated.c.
  std::string function = "compute";
  Nanos length = kMillisecond;
  /// These replace the program's rates, in user mode.
  Rates rates;
  std::vector<std::string> callers = {"main"};  ///< Outermost first.
  /// When above `length`, each turn's length is drawn from between the two.
  Nanos longest = 0;

  double kernel_share = 0;
  /// The length of each visit to the kernel; 0 makes one visit, at the turn's end.
  Nanos kernel_visit = 0;
  /// One of kernel_functions().
  std::string kernel_function = "do_syscall";
  Rates kernel_rates;
};

struct Thread {
  enum class Order : std::uint8_t { kCycle, kRandom };
  enum class Origin : std::uint8_t { kThread, kFork, kForkAndExec };

  std::vector<Turn> turns = {Turn{}};
  /// It exits after this much CPU time, not counting the cost of samples.
  Nanos work = kSecond;
  /// Wall time from the program's start.
  Nanos start = 0;
  /// kAnyCpu is the least busy one. Threads on one CPU take turns of one tick.
  Cpu cpu = kAnyCpu;
  Order order = Order::kCycle;
  Origin origin = Origin::kThread;
  /// The earlier thread that creates it. If that has exited, any that is left does.
  std::size_t parent = 0;
  /// Empty keeps its creator's.
  std::string name;

  /// It moves to each of these in turn, round and round, after every `migrate_every` of work.
  std::vector<Cpu> migrations;
  Nanos migrate_every = kForever;
  Nanos sleep_every = kForever;
  Nanos sleep_for = 0;
};

struct Program {
  enum class Launch : std::uint8_t { kRuns, kNotFound, kNotExecutable };

  /// The first is the main thread. The command ends with the last thread of that one's process.
  std::vector<Thread> threads = {Thread{}};
  Rates rates = ordinary_rates();
  std::string name = "simulated";
  /// A real ELF file with a symbol table; empty is the workload `simulated`.
  std::string executable;
  Launch launch = Launch::kRuns;
  int exit_code = 0;
  /// When not 0, it ends by this signal.
  int exit_signal = 0;
  /// Only SIGKILL stops it.
  bool ignores_signals = false;
  bool owned_by_another_user = false;
  /// Every branch closes a loop in the function that is running.
  bool only_loops = false;
  /// Below /sys/fs/cgroup.
  std::string cgroup = "/user.slice";
};

/// Each thread spends equal time in `miss_cache`, which has 99% of the cache misses and all the
/// page faults, and in `mispredict`, which has 99% of the branch misses.
Program cache_and_branch_program(Nanos turn = 20 * kMillisecond, Nanos work = kSecond,
                                 std::size_t threads = 1);

}  // namespace pmuprof::test
