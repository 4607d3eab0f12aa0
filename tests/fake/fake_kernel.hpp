// A simulated Linux machine behind the Kernel interface, for hardware and kernels that the host
// lacks. It is deterministic, and its time passes only in `wait`, `spin` and `pass_time`.
//
//   FakeKernel kernel(skylake_server(), cache_and_branch_program());
//   pmuprof_on(kernel, {"record", "-o", file, "anything"});
//   kernel.truth().percent("cache-misses", "miss_cache");
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "core/sys/kernel.hpp"
#include "tests/fake/machine.hpp"
#include "tests/fake/program.hpp"
#include "tests/fake/truth.hpp"

namespace pmuprof::test {

struct KernelState;
struct ProgramRun;

/// One call of perf_event_open.
struct OpenAttempt {
  perf_event_attr attr{};
  EventScope scope;
  EventId id{};      ///< 0 if it was refused.
  EventId leader{};  ///< 0 for a group's first event.
  int error = 0;
};

/// It must outlive all that it hands out. Only `read_file` and `list_directory` may be called from
/// a second thread.
class FakeKernel final : public Kernel {
 public:
  /// Every `spawn` runs `program` afresh, whatever the command.
  explicit FakeKernel(const Machine& machine, Program program = {}, std::uint64_t seed = 1);
  ~FakeKernel() override;

  /// For the commands that are spawned from now on.
  void set_program(Program program) { program_ = std::move(program); }
  void choose_program_by(std::function<Program(const Command&)> choose) {
    choose_program_ = std::move(choose);
  }
  /// Starts a process that is no child of the caller. Its first threads exist on return, and have
  /// the ids that follow its own.
  Pid run_in_background(Program program);
  void pass_time(Nanos duration);
  /// From `after` from now, the caller gets no CPU for `duration`, so that its rings overflow.
  void stall_reader(Nanos after, Nanos duration);
  /// The signal arrives `after` from now. One from the terminal reaches spawned commands too.
  void schedule_signal(Nanos after, StopSignal signal);

  [[nodiscard]] const Truth& truth() const;
  [[nodiscard]] const std::vector<OpenAttempt>& open_log() const { return open_log_; }
  [[nodiscard]] std::size_t open_descriptors() const;
  [[nodiscard]] std::size_t peak_descriptors() const;
  [[nodiscard]] std::size_t commands_spawned() const { return commands_.size(); }

  [[nodiscard]] std::optional<std::string> read_file(const std::string& path) const override;
  [[nodiscard]] std::vector<std::string> list_directory(const std::string& path) const override;
  OpenResult open_event(const perf_event_attr& attr, const EventScope& scope,
                        EventHandle* leader) override;
  std::unique_ptr<ChildProcess> spawn(const Command& command) override;
  std::unique_ptr<SignalCatcher> catch_signals() override;
  void wait(std::span<WaitEntry> entries, Nanos timeout) override;
  void spin(Nanos duration, Cpu cpu) override;
  [[nodiscard]] Nanos now() const override;
  [[nodiscard]] std::size_t page_size() const override { return kFakePageSize; }
  [[nodiscard]] std::string architecture() const override;

 private:
  /// The files as they are now; those of processes only if `path` may be among them.
  [[nodiscard]] std::shared_ptr<const FileTree> files_for(const std::string& path) const;
  void sit_out_stalls();

  std::unique_ptr<KernelState> state_;
  Program program_;
  std::function<Program(const Command&)> choose_program_;
  std::shared_ptr<const FileTree> fixed_files_;
  std::vector<ProgramRun*> commands_;
  std::vector<OpenAttempt> open_log_;
  /// The end of each stall, by its start.
  std::multimap<Nanos, Nanos> stalls_;
};

}  // namespace pmuprof::test
