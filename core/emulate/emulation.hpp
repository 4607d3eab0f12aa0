#pragma once

#include <functional>
#include <map>

#include "core/emulate/emulated_thread.hpp"
#include "core/target/target.hpp"

namespace pmuprof {

/// Reads the rings of a command that runs under QEMU, with all its threads and children.
class Emulation : NonMovable {
 public:
  using Observe = std::function<std::unique_ptr<ThreadObserver>(EmulatedThread&)>;

  /// `log` gets the threads, maps and gaps. It may be null.
  Emulation(const Kernel& kernel, channel::Memory& memory, Target& target, RecordLog* log,
            Observe observe);
  ~Emulation() { close(); }

  /// Reads for about that long. False once the command has ended, or the log is full.
  bool serve(Nanos duration);
  /// Reads what is left. Whatever still runs does so unwatched.
  void finish();

  /// What was not emulated.
  [[nodiscard]] Warnings gaps() const;
  /// Why the counts are of less than the command's work, if the emulator is to blame.
  [[nodiscard]] std::optional<Error> failure(const TargetEnd& end) const;

 private:
  struct Reader {
    std::unique_ptr<EmulatedThread> thread;
    std::string name;
    std::string exec;  ///< The message of an exec that is under way.
    bool is_new_program = false;
  };

  struct Fork {
    std::shared_ptr<EmulatedCode> code;
    ShadowStack stack;
  };

  bool read_batch(std::uint32_t ring);
  bool read_all_rings();
  void take_message(std::uint32_t ring, channel::Message type, Bytes body);
  void start_thread(std::uint32_t ring, const channel::Start& start);
  void take_map(EmulatedThread& thread, Bytes body);
  void end_thread(std::uint32_t ring);
  void end_killed_thread(std::uint32_t ring);
  void end_threads_that_are_gone();
  void close();

  const Kernel* kernel_;
  channel::Memory* memory_;
  Target* target_;
  RecordLog* log_;
  Observe observe_;
  std::vector<Reader> readers_ = std::vector<Reader>(channel::kMostThreads);
  std::map<Pid, std::weak_ptr<EmulatedCode>> processes_;
  std::map<std::uint64_t, Fork> forks_;
  std::vector<std::uint64_t> message_;
  std::size_t threads_ = 0;
  bool has_started_ = false;
  bool left_threads_running_ = false;
  bool command_trapped_ = false;
  std::uint64_t escapes_ = 0;
  std::string first_escape_;
  std::optional<Error> death_;  ///< Of a process that QEMU could not run.
};

}  // namespace pmuprof
