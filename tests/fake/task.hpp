// Simulated threads.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/sys/kernel.hpp"
#include "tests/fake/counters.hpp"
#include "tests/fake/script.hpp"

namespace pmuprof::test {

inline constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";

struct Task;

/// One run of a program.
struct ProgramRun {
  Program program;
  const Image* image = nullptr;
  /// Parallel to the program's threads; null until born.
  std::vector<Task*> tasks;
  std::optional<ExitStatus> exit;
};

struct Task {
  enum class State : std::uint8_t { kAsleep, kRunnable, kExited };

  Pid pid{};
  Tid tid{};
  Pid parent{};
  std::string comm;
  Script script;
  /// Both are null for the idle tasks and for the thread that calls the kernel.
  ProgramRun* run = nullptr;
  const Thread* thread = nullptr;
  /// What it has mapped; null before the first exec.
  const Image* image = nullptr;

  State state = State::kAsleep;
  Cpu cpu{};
  GroupList groups;

  Nanos until_exit = kForever;
  Nanos until_sleep = kForever;
  Nanos until_migration = kForever;
  std::size_t migrations = 0;
  /// It has changed CPU since it last ran.
  bool migrated = false;

  Nanos user_time = 0;
  Nanos system_time = 0;
  std::uint64_t context_switches = 0;
  double branches = 0;  ///< Taken in user code.

  [[nodiscard]] bool is_idle() const { return tid == Tid{0}; }

  [[nodiscard]] std::uint64_t branches_taken() const {
    constexpr double kRoundingSlack = 1e-4;
    return static_cast<std::uint64_t>(branches + kRoundingSlack);
  }

  /// How much work it does before it leaves its CPU of its own accord.
  [[nodiscard]] Nanos until_leaving() const {
    return std::min(until_exit, std::min(until_sleep, until_migration));
  }

  void work(Nanos time) {
    (script.activity().in_kernel ? system_time : user_time) += time;
    script.spend(time);
    until_exit -= time;
    until_sleep -= time;
    until_migration -= time;
  }

  [[nodiscard]] std::string cgroup() const { return run != nullptr ? run->program.cgroup : "/"; }

  /// False if `group` watches a cgroup that this is neither in nor below.
  [[nodiscard]] bool is_seen_by(const GroupCopy& group) const {
    const std::string& watched = group.leader().scope.cgroup;
    return watched.empty() ||
           (std::string(kCgroupRoot) + cgroup() + '/').starts_with(watched + '/');
  }
};

}  // namespace pmuprof::test
