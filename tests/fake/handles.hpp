// What a FakeKernel hands out: events, commands and the signal catcher.
#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "core/sys/kernel.hpp"
#include "tests/fake/simulation.hpp"

namespace pmuprof::test {

/// What the kernel and its handles share.
struct KernelState {
  KernelState(Machine machine, std::uint64_t seed) : simulation(std::move(machine), seed) {}

  Simulation simulation;
  /// Held while threads change, since /proc may be read from any thread.
  std::mutex tasks_mutex;
  std::size_t open_descriptors = 0;
  std::size_t peak_descriptors = 0;
  std::uint64_t locked_bytes = 0;
  std::deque<StopSignal> pending_signals;
};

struct Readiness {
  bool ready = false;
  bool hung_up = false;
};

class Pollable {
 public:
  virtual ~Pollable() = default;

  virtual Readiness poll() = 0;
};

class FakeEvent final : public EventHandle, public Pollable {
 public:
  /// `home` is where the event's group lives. The open has been judged already.
  FakeEvent(KernelState& state, const perf_event_attr& attr, EventScope scope, CountSource source,
            FakeEvent* leader, GroupList& home);
  ~FakeEvent() override;

  [[nodiscard]] const OpenEvent& event() const { return event_; }

  [[nodiscard]] EventId id() const override { return event_.id; }
  std::size_t read(std::span<std::uint64_t> words) override;
  void enable() override;
  void disable() override;
  std::span<std::byte> map_ring(std::size_t data_pages) override;
  std::span<std::byte> map_aux(std::size_t pages) override;
  void redirect_to(EventHandle& owner) override;
  Readiness poll() override;

 private:
  KernelState* state_;
  OpenEvent event_;
  std::shared_ptr<FakeRing> ring_;
};

/// Sends `signal` to a command, which dies of it unless it ignores it. The caller holds the mutex.
void deliver_signal(Simulation& simulation, ProgramRun& run, int signal);

class FakeChild final : public ChildProcess, public Pollable {
 public:
  FakeChild(KernelState& state, ProgramRun& run, std::string command_name)
      : state_(&state), run_(&run), command_name_(std::move(command_name)) {}
  ~FakeChild() override;

  [[nodiscard]] Pid pid() const override { return run_->tasks.front()->pid; }
  void start() override;
  std::optional<ExitStatus> poll_exit() override { return run_->exit; }
  void send_signal(int signal) override;
  Readiness poll() override { return {.ready = run_->exit.has_value()}; }

 private:
  KernelState* state_;
  ProgramRun* run_;
  std::string command_name_;
  bool started_ = false;
};

class FakeSignalCatcher final : public SignalCatcher, public Pollable {
 public:
  explicit FakeSignalCatcher(KernelState& state) : pending_(&state.pending_signals) {}

  std::optional<StopSignal> take() override;
  Readiness poll() override { return {.ready = !pending_->empty()}; }

 private:
  std::deque<StopSignal>* pending_;
};

}  // namespace pmuprof::test
