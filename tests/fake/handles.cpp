#include "tests/fake/handles.hpp"

#include <bit>
#include <cerrno>
#include <csignal>

#include "core/base/error.hpp"

namespace pmuprof::test {
namespace {

[[noreturn]] void fail_with(int error, const std::string& action) {
  throw Error(action + ": " + errno_text(error));
}

bool may_lock(const Machine& machine, std::uint64_t total_bytes) {
  const std::uint64_t allowance =
      machine.mlock_kb * 1024 * static_cast<std::uint64_t>(machine.cpu_count);
  return machine.privileged || machine.paranoid < 0 ||
         total_bytes <= later(allowance, machine.locked_memory_limit);
}

bool may_share_ring(const OpenEvent& writer, const OpenEvent& owner) {
  return writer.scope.cpu == owner.scope.cpu &&
         (writer.scope.cpu != kAnyCpu || writer.scope.tid == owner.scope.tid) &&
         writer.attr.use_clockid == owner.attr.use_clockid &&
         (writer.attr.use_clockid == 0 || writer.attr.clockid == owner.attr.clockid) &&
         writer.attr.write_backward == owner.attr.write_backward;
}

}  // namespace

FakeEvent::FakeEvent(KernelState& state, const perf_event_attr& attr, EventScope scope,
                     CountSource source, FakeEvent* leader, GroupList& home)
    : state_(&state) {
  World& world = state.simulation.world();
  event_.attr = attr;
  event_.scope = std::move(scope);
  event_.id = world.new_event_id();
  event_.quantity = world.quantity(source.name);
  event_.source = std::move(source);
  if (leader != nullptr) event_.leader = &leader->event_;
  attach_event(event_, home);
  state.simulation.reschedule();
  state.peak_descriptors = std::max(state.peak_descriptors, ++state.open_descriptors);
}

FakeEvent::~FakeEvent() {
  detach_event(event_);
  state_->simulation.reschedule();
  --state_->open_descriptors;
  if (ring_) state_->locked_bytes -= ring_->memory().size() + ring_->aux_size();
}

std::size_t FakeEvent::read(std::span<std::uint64_t> words) {
  std::vector<std::uint64_t> storage;
  const std::span<const std::uint64_t> reading =
      read_event(event_, state_->simulation.world().machine.kernel, storage).words();
  if (reading.size() > words.size()) fail_with(ENOSPC, "cannot read a counter");
  std::copy(reading.begin(), reading.end(), words.begin());
  for (GroupCopy* group : event_.copies) {
    for (CounterCopy& counter : group->members) counter.value_at_read = counter.value;
  }
  return reading.size();
}

void FakeEvent::enable() {
  set_enabled(event_, true);
  state_->simulation.reschedule();
}

void FakeEvent::disable() {
  if (event_.traces() || event_.is_spe()) state_->simulation.deliver_traces();
  set_enabled(event_, false);
  if (state_->simulation.world().machine.kernel.cpu_clock_skips_last_update) {
    for (GroupCopy* group : event_.copies) {
      for (CounterCopy& counter : group->members) {
        if (counter.event->source.name == "cpu-clock") counter.value = counter.value_at_read;
      }
    }
  }
  state_->simulation.reschedule();
}

std::span<std::byte> FakeEvent::map_ring(std::size_t data_pages) {
  if (!std::has_single_bit(data_pages) || !event_.output.expired() ||
      (event_.attr.inherit != 0 && event_.scope.cpu == kAnyCpu)) {
    fail_with(EINVAL, "cannot map a ring buffer");
  }
  const std::uint64_t total = state_->locked_bytes + ((data_pages + 1) * kFakePageSize);
  if (!may_lock(state_->simulation.world().machine, total)) return {};
  state_->locked_bytes = total;
  event_.output = ring_ = std::make_shared<FakeRing>(data_pages, event_.attr);
  return ring_->memory();
}

std::span<std::byte> FakeEvent::map_aux(std::size_t pages) {
  if (event_.source.trace != CountSource::Trace::kAuxArea && !event_.is_spe()) {
    fail_with(EOPNOTSUPP, "cannot map a ring buffer");
  }
  if (!ring_ || ring_->aux_size() != 0 || !std::has_single_bit(pages)) {
    fail_with(EINVAL, "cannot map a ring buffer");
  }
  const std::uint64_t total = state_->locked_bytes + (pages * kFakePageSize);
  if (!may_lock(state_->simulation.world().machine, total)) return {};
  state_->locked_bytes = total;
  return ring_->add_aux_area(pages);
}

void FakeEvent::redirect_to(EventHandle& owner) {
  const OpenEvent& target = dynamic_cast<FakeEvent&>(owner).event_;
  if (ring_ || target.output.expired() || !may_share_ring(event_, target)) {
    fail_with(EINVAL, "cannot share a ring buffer");
  }
  event_.output = target.output;
}

Readiness FakeEvent::poll() {
  const std::shared_ptr<FakeRing> ring = event_.output.lock();
  if (!ring || event_.copies.empty()) return {.ready = true, .hung_up = true};
  return {.ready = ring->take_wakeup()};
}

void deliver_signal(Simulation& simulation, ProgramRun& run, int signal) {
  const bool is_ignored =
      signal == 0 || signal == SIGCONT || signal == SIGCHLD || signal == SIGWINCH;
  if (signal == SIGKILL || (!is_ignored && !run.program.ignores_signals)) {
    simulation.kill_program(run, signal);
  }
}

FakeChild::~FakeChild() {
  if (!started_) send_signal(SIGKILL);
}

void FakeChild::start() {
  const Program::Launch launch = run_->program.launch;
  if (launch != Program::Launch::kRuns) {
    send_signal(SIGKILL);
    const bool found = launch != Program::Launch::kNotFound;
    throw LaunchError(
        "cannot run " + command_name_ + ": " + (found ? errno_text(EACCES) : "command not found"),
        "", found);
  }
  const std::lock_guard lock(state_->tasks_mutex);
  started_ = true;
  if (!run_->exit) state_->simulation.start_program(*run_);
}

void FakeChild::send_signal(int signal) {
  const std::lock_guard lock(state_->tasks_mutex);
  deliver_signal(state_->simulation, *run_, signal);
}

std::optional<StopSignal> FakeSignalCatcher::take() {
  if (pending_->empty()) return std::nullopt;
  const StopSignal signal = pending_->front();
  pending_->pop_front();
  return signal;
}

}  // namespace pmuprof::test
