// Perf events, child processes, signals and the clock, behind one interface that tests simulate.
// ptrace and the reading and writing of ordinary files do not go through it.
#pragma once

#include <linux/perf_event.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/ids.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// Stands for the calling thread in an EventScope.
inline constexpr Tid kThisThread{0};

/// Whom an event watches: a thread, a CPU, a thread on one CPU, or a cgroup on one CPU.
struct EventScope {
  Tid tid = kNoTid;
  Cpu cpu = kAnyCpu;
  std::string cgroup;  ///< The cgroup's directory, or empty.
};

/// Something that Kernel::wait can sleep on.
class Waitable : NonMovable {
 public:
  virtual ~Waitable() = default;

  /// What the real kernel polls; a simulated one has none.
  [[nodiscard]] virtual int fd() const { return -1; }
};

/// One open perf event. Destroying it unmaps its buffers and closes it.
class EventHandle : public Waitable {
 public:
  [[nodiscard]] virtual EventId id() const = 0;
  /// Fills `words` as the event's read_format says and returns how many it filled: 0 for a pinned
  /// event in its error state.
  virtual std::size_t read(std::span<std::uint64_t> words) = 0;
  /// These two act on this event and its inherited copies; a group follows its leader.
  virtual void enable() = 0;
  virtual void disable() = 0;
  /// Maps the control page and `data_pages` (a power of two) after it. Empty when the limit on
  /// locked memory refuses that many.
  virtual std::span<std::byte> map_ring(std::size_t data_pages) = 0;
  /// Maps an AUX area of `pages` after the ring, writable. Empty as for map_ring.
  virtual std::span<std::byte> map_aux(std::size_t pages) = 0;
  /// Keeps only the hits of a tracepoint that match. False if the kernel does not take the filter.
  [[nodiscard]] virtual bool set_filter(const std::string& /*filter*/) { return false; }
  /// Sends this event's records to the ring of `owner`.
  virtual void redirect_to(EventHandle& owner) = 0;
};

/// An event, or the errno of the refusal.
struct OpenResult {
  std::unique_ptr<EventHandle> handle;
  int error = 0;
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< The signal that killed it, or 0.
  bool dumped_core = false;
  /// These cover the command and the descendants that it waited for.
  Nanos user_time = 0;
  Nanos system_time = 0;
  std::uint64_t peak_rss = 0;  ///< In bytes, of the largest of those processes; 0 if unknown.
  /// It may be that of our own copy before the exec, so the command's is at most this.
  bool peak_rss_is_bound = false;
};

struct Command {
  std::vector<std::string> words;
  /// Where its standard output goes, for when ours carries a recording or runs repeat.
  enum class Output : std::uint8_t { kInherit, kToStandardError, kDiscard };
  Output output = Output::kInherit;
  int input = -1;  ///< A descriptor to be its standard input, in place of ours.

  /// What is really run, such as an emulator that runs `words`.
  struct Launcher {
    std::vector<std::string> words;
    std::vector<std::string> environment;
  };
  std::optional<Launcher> launcher;
};

/// A command that is forked and held before its exec, so that events can be opened on it. It is
/// ready in Kernel::wait once it has exited. Destroying one that was never started ends it.
class ChildProcess : public Waitable {
 public:
  [[nodiscard]] virtual Pid pid() const = 0;
  /// Lets it exec. Throws LaunchError if that fails.
  virtual void start() = 0;
  /// Its status once it has exited; never blocks.
  virtual std::optional<ExitStatus> poll_exit() = 0;
  virtual void send_signal(int signal) = 0;
};

struct WaitEntry {
  Waitable* source = nullptr;
  /// Set for an event with a ring once its thread and all that inherited from it have exited.
  bool hung_up = false;
};

/// A signal that would have ended pmuprof.
struct StopSignal {
  int number = 0;
  bool from_terminal = false;
  bool to_group = false;  ///< It went to the whole process group, as the terminal's do too.
  Pid sender = kNoPid;

  /// The others, such as SIGUSR1, mean whatever a program takes them to.
  [[nodiscard]] bool asks_to_stop() const {
    return number == SIGINT || number == SIGTERM || number == SIGHUP;
  }
};

/// While one lives, such signals end Kernel::wait and not the program.
class SignalCatcher : public Waitable {
 public:
  /// The next signal that has arrived; never blocks.
  virtual std::optional<StopSignal> take() = 0;
};

class Kernel : public SystemFiles {
 public:
  /// perf_event_open. `leader` is null for a group's first event.
  virtual OpenResult open_event(const perf_event_attr& attr, const EventScope& scope,
                                EventHandle* leader) = 0;
  virtual std::unique_ptr<ChildProcess> spawn(const Command& command) = 0;
  /// Call it before starting any thread.
  virtual std::unique_ptr<SignalCatcher> catch_signals() = 0;
  /// Sleeps until a ring passes its wake-up mark, an entry hangs up or is ready, or time is up.
  virtual void wait(std::span<WaitEntry> entries, Nanos timeout) = 0;
  /// Keeps the calling thread busy in user code, to try events out on it. It runs on `cpu` for that
  /// long, unless that is kAnyCpu or not allowed.
  virtual void spin(Nanos duration, Cpu cpu) = 0;
  /// CLOCK_MONOTONIC.
  [[nodiscard]] virtual Nanos now() const = 0;
  /// Whether its time passes by itself, so that other threads can act while the caller does not.
  [[nodiscard]] virtual bool runs_in_real_time() const { return false; }
  [[nodiscard]] virtual std::size_t page_size() const = 0;
  /// As `uname -m` prints it.
  [[nodiscard]] virtual std::string architecture() const = 0;
};

/// The kernel that this program runs on.
std::unique_ptr<Kernel> make_linux_kernel();

}  // namespace pmuprof
