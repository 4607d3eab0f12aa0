#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/warnings.hpp"
#include "core/sys/kernel.hpp"
#include "core/target/process_family.hpp"
#include "core/target/thread_attach.hpp"
#include "core/target/unwatched_children.hpp"

namespace pmuprof {

/// Whom to watch. Beside any of the others, the command only sets how long.
struct TargetOptions {
  Command command;
  std::vector<Pid> pids;
  std::vector<Tid> tids;
  bool all_cpus = false;
  std::vector<Cpu> cpus;
  std::vector<std::string> cgroups;
  bool inherit = true;         ///< Follow the threads and children that start later.
  bool with_children = false;  ///< Also the descendants that `pids` have already.
  std::optional<Uid> user;
  bool starts_paused = false;  ///< The command's exec starts no event but those that track it.
  bool takes_file_requests = false;  ///< SIGUSR2 asks for a file, and ends nothing.
};

inline bool watches_running_threads(const TargetOptions& target) {
  return !target.pids.empty() || !target.tids.empty() || target.user;
}

inline bool watches_whole_cpus(const TargetOptions& target) {
  return !watches_running_threads(target) &&
         (target.all_cpus || !target.cpus.empty() || !target.cgroups.empty());
}

inline bool watches_its_command(const TargetOptions& target) {
  return !watches_running_threads(target) && !watches_whole_cpus(target);
}

/// What to say at once if processes that are to be watched have children that will not be.
Warnings unwatched_children_notice(const SystemFiles& files, const TargetOptions& target);

/// How watching came to an end.
struct TargetEnd {
  std::optional<ExitStatus> status;  ///< The command's, if there was one and it has exited.
  int stop_signal = 0;               ///< The signal that told pmuprof to stop, or 0.
  Nanos elapsed = 0;
  std::optional<Nanos> kernel_time;
  Warnings warnings;

  /// What a shell would report for the command.
  [[nodiscard]] int exit_code() const;
};

/// What a session watches, from before its events open until it ends. A command is forked at once,
/// and held until start().
class Target : NonMovable {
 public:
  enum class Kind : std::uint8_t { kCommand, kRunningThreads, kCpus };
  /// Whether a thread's event is opened once, or once for each CPU.
  enum class Spread : std::uint8_t { kOnce, kEachCpu };

  struct WantedGroup {
    std::vector<Event> events;
    Spread spread = Spread::kOnce;
    std::vector<Cpu> cpus;  ///< Those that its PMU covers; empty for all.
  };

  Target(Kernel& kernel, TargetOptions options, SignalCatcher& signals);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const TargetOptions& options() const { return options_; }
  [[nodiscard]] bool inherits() const;
  [[nodiscard]] const std::vector<Cpu>& cpus() const { return cpus_; }
  /// Those with events of their own.
  [[nodiscard]] const std::vector<Tid>& threads() const { return threads_; }
  /// The processes that were running before the session, and so have to be described.
  [[nodiscard]] std::vector<Pid> running_processes() const;

  /// Where to open an event whose PMU covers `pmu_cpus` (empty for all).
  [[nodiscard]] std::vector<EventScope> scopes(Spread spread, std::span<const Cpu> pmu_cpus) const;
  /// Makes `leader` start with the command's exec or at enable(), and follow children if we do.
  void prepare_leader(perf_event_attr& leader) const;
  /// The same, for an event that reports maps or threads, and so runs during pauses too.
  void prepare_tracker(perf_event_attr& tracker) const;

  /// Opens each group in all its scopes. Every thread gets it once, even one that starts meanwhile.
  [[nodiscard]] OpenCopies open(std::span<const WantedGroup> groups);
  /// For events that are not all inherited. Calls `open_all`, which must replace what it opened
  /// before, until no thread has slipped in meanwhile: such a thread may or may not have inherited
  /// the events.
  void attach(const std::function<void()>& open_all);

  void start();
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] Nanos started_at() const { return started_at_; }
  /// Sleeps as Kernel::wait does, and also until the target ends.
  void wait(std::vector<WaitEntry>& entries, Nanos timeout);
  /// From now on wait() also ends when this is ready, unless it is null.
  void also_wake_for(Waitable* source) { also_woken_by_ = source; }
  /// Whether SIGUSR2 has come since the last call.
  [[nodiscard]] bool take_file_request() { return std::exchange(wants_file_, false); }
  [[nodiscard]] bool knows_kernel_time() const;
  /// Its time in the kernel since start(), by the scheduler's count.
  [[nodiscard]] std::optional<Nanos> kernel_time_so_far();
  /// Whether a stop signal has come. It is left for wait() to act on.
  [[nodiscard]] bool has_pending_signal();
  /// Call it once running() is false, or to stop early. It ends a command that is still running.
  TargetEnd finish();

 private:
  void check_options();
  [[nodiscard]] std::vector<Tid> list_threads();
  [[nodiscard]] bool has_new_threads();
  [[nodiscard]] std::vector<EventScope> scopes_of(std::span<const Tid> threads, Spread spread,
                                                  std::span<const Cpu> pmu_cpus) const;
  [[nodiscard]] OpenCopies open_on(std::span<const Tid> threads,
                                   std::span<const WantedGroup> groups) const;
  [[nodiscard]] bool is_watched(Pid process) const;
  [[nodiscard]] bool is_for_us(const StopSignal& signal) const;
  [[nodiscard]] bool command_has_had(const StopSignal& signal) const;
  void watch_descendants();
  [[nodiscard]] bool descendants_remain();
  void take_signals();
  void check_on_attached();
  void check_on_family();
  void terminate_command();

  Kernel* kernel_;
  SignalCatcher* signals_;
  TargetOptions options_;
  Kind kind_ = Kind::kCommand;
  std::vector<Cpu> cpus_;
  std::vector<Tid> threads_;
  std::vector<std::string> cgroup_directories_;
  std::unique_ptr<ChildProcess> child_;
  std::unique_ptr<EventHandle> descendants_;  ///< Hangs up when the last of them has exited.
  std::optional<UnwatchedChildren> unwatched_;
  std::optional<ProcessFamily> family_;  ///< It stands in for `pids` with -u or --with-children.
  Waitable* also_woken_by_ = nullptr;
  bool wants_file_ = false;

  bool running_ = false;
  Nanos started_at_ = 0;
  Nanos next_check_ = 0;
  Nanos next_children_check_ = 0;
  Nanos signalled_at_ = 0;
  Pid signalled_by_ = kNoPid;
  std::optional<StopSignal> pending_signal_;
  std::optional<Nanos> give_up_at_;
  std::vector<std::pair<Nanos, Nanos>> kernel_times_;  ///< First and last, for each of `pids`.
  TargetEnd end_;
};

}  // namespace pmuprof
