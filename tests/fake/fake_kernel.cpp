#include "tests/fake/fake_kernel.hpp"

#include <set>

#include "core/base/text.hpp"
#include "tests/fake/handles.hpp"
#include "tests/fake/open_rules.hpp"
#include "tests/fake/system_tree.hpp"

namespace pmuprof::test {
namespace {

std::shared_ptr<const FileTree> with_overrides(FileTree tree, const Machine& machine) {
  for (const auto& [path, text] : machine.files) {
    if (text) {
      tree[path] = *text;
    } else {
      tree.erase(path);
    }
  }
  return std::make_shared<const FileTree>(std::move(tree));
}

/// Without doubled or final slashes.
std::string plain_path(const std::string& path) {
  std::string plain;
  for (const std::string_view part : split(path, '/')) plain.append("/").append(part);
  return plain;
}

/// Whether any entry is ready. A source that the fake did not make never is.
bool poll_entries(std::span<WaitEntry> entries) {
  bool any = false;
  for (WaitEntry& entry : entries) {
    auto* source = dynamic_cast<Pollable*>(entry.source);
    const Readiness readiness = source != nullptr ? source->poll() : Readiness{};
    entry.hung_up = readiness.hung_up;
    any = any || readiness.ready;
  }
  return any;
}

}  // namespace

FakeKernel::FakeKernel(const Machine& machine, Program program, std::uint64_t seed)
    : state_(std::make_unique<KernelState>(machine, seed)),
      program_(std::move(program)),
      fixed_files_(with_overrides(machine_files(machine), machine)) {}

FakeKernel::~FakeKernel() = default;

Pid FakeKernel::run_in_background(Program program) {
  constexpr Nanos kTimeToStartThreads = 4 * kMicrosecond;
  const std::lock_guard lock(state_->tasks_mutex);
  Simulation& simulation = state_->simulation;
  ProgramRun& run = simulation.fork_program(std::move(program), false);
  simulation.start_program(run);
  simulation.run_for(kTimeToStartThreads);
  return run.tasks.front()->pid;
}

void FakeKernel::pass_time(Nanos duration) {
  const std::lock_guard lock(state_->tasks_mutex);
  state_->simulation.run_for(duration);
}

void FakeKernel::stall_reader(Nanos after, Nanos duration) {
  stalls_.emplace(now() + after, now() + after + duration);
}

void FakeKernel::schedule_signal(Nanos after, StopSignal signal) {
  state_->simulation.at(now() + after, [this, signal] {
    state_->pending_signals.push_back(signal);
    state_->simulation.world().stirred = true;
    if (!signal.from_terminal) return;
    for (ProgramRun* run : commands_) deliver_signal(state_->simulation, *run, signal.number);
  });
}

const Truth& FakeKernel::truth() const { return state_->simulation.world().truth; }
std::size_t FakeKernel::open_descriptors() const { return state_->open_descriptors; }
std::size_t FakeKernel::peak_descriptors() const { return state_->peak_descriptors; }

std::optional<std::string> FakeKernel::read_file(const std::string& path) const {
  const std::string plain = plain_path(path);
  const std::shared_ptr<const FileTree> tree = files_for(plain);
  const auto found = tree->find(plain);
  return found != tree->end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::string> FakeKernel::list_directory(const std::string& path) const {
  const std::string prefix = plain_path(path) + "/";
  const std::shared_ptr<const FileTree> tree = files_for(prefix);
  std::set<std::string> names;
  for (auto file = tree->lower_bound(prefix);
       file != tree->end() && file->first.starts_with(prefix); ++file) {
    const std::string rest = file->first.substr(prefix.size());
    const std::string name = rest.substr(0, rest.find('/'));
    // A thread's directory can be entered, but /proc lists only processes.
    const bool hidden = prefix == "/proc/" && parse_unsigned(name) &&
                        !tree->contains(prefix + name + "/task/" + name + "/comm");
    if (!hidden) names.insert(name);
  }
  return {names.begin(), names.end()};
}

OpenResult FakeKernel::open_event(const perf_event_attr& attr, const EventScope& scope,
                                  EventHandle* leader) {
  Simulation& simulation = state_->simulation;
  auto* fake_leader = dynamic_cast<FakeEvent*>(leader);
  OpenRequest request{.attr = attr,
                      .scope = scope,
                      .leader = fake_leader != nullptr ? &fake_leader->event() : nullptr,
                      .open_descriptors = state_->open_descriptors};
  if (!scope.cgroup.empty()) {
    request.scope = {.cpu = scope.cpu, .cgroup = plain_path(scope.cgroup)};
    request.cgroup_exists = !list_directory(scope.cgroup).empty();
  } else if (scope.tid == kThisThread) {
    request.scope.tid = simulation.caller().tid;
  }
  Task* task = simulation.living_task(request.scope.tid);
  request.task = task;

  OpenVerdict verdict = judge_open(simulation.world().machine, request);
  OpenAttempt& attempt = open_log_.emplace_back(OpenAttempt{
      attr, scope, EventId{}, leader != nullptr ? leader->id() : EventId{}, verdict.error});
  if (verdict.error != 0) return {.error = verdict.error};
  GroupList& home = task != nullptr ? task->groups : simulation.processor(scope.cpu).groups();
  auto event = std::make_unique<FakeEvent>(*state_, attr, request.scope, std::move(verdict.source),
                                           fake_leader, home);
  attempt.id = event->id();
  return {.handle = std::move(event)};
}

std::unique_ptr<ChildProcess> FakeKernel::spawn(const Command& command) {
  const std::lock_guard lock(state_->tasks_mutex);
  ProgramRun& run =
      state_->simulation.fork_program(choose_program_ ? choose_program_(command) : program_, true);
  commands_.push_back(&run);
  return std::make_unique<FakeChild>(*state_, run,
                                     command.words.empty() ? program_.name : command.words.front());
}

std::unique_ptr<SignalCatcher> FakeKernel::catch_signals() {
  return std::make_unique<FakeSignalCatcher>(*state_);
}

void FakeKernel::wait(std::span<WaitEntry> entries, Nanos timeout) {
  const std::lock_guard lock(state_->tasks_mutex);
  Simulation& simulation = state_->simulation;
  const Nanos deadline = later(now(), timeout);
  bool ready = poll_entries(entries);
  while (!ready && now() < deadline) {
    simulation.run_until_stirred(deadline);
    ready = poll_entries(entries);
  }
  if (ready) simulation.run_for(std::min(timeout, simulation.world().machine.wake_latency));
  sit_out_stalls();
  poll_entries(entries);
}

void FakeKernel::spin(Nanos duration, Cpu cpu) {
  const std::lock_guard lock(state_->tasks_mutex);
  state_->simulation.spin(duration, cpu);
}

Nanos FakeKernel::now() const { return state_->simulation.world().now; }

std::string FakeKernel::architecture() const {
  return state_->simulation.world().machine.architecture;
}

std::shared_ptr<const FileTree> FakeKernel::files_for(const std::string& path) const {
  const bool may_change = path.starts_with("/proc/") || path.starts_with("/sys/fs/");
  if (!may_change || fixed_files_->contains(path)) return fixed_files_;
  const std::lock_guard lock(state_->tasks_mutex);
  FileTree tree = process_files(state_->simulation);
  for (const auto& file : *fixed_files_) {
    if (file.first.starts_with(path)) tree.insert(file);
  }
  return with_overrides(std::move(tree), state_->simulation.world().machine);
}

void FakeKernel::sit_out_stalls() {
  while (!stalls_.empty() && stalls_.begin()->first <= now()) {
    const Nanos end = stalls_.extract(stalls_.begin()).mapped();
    if (end > now()) state_->simulation.run_for(end - now());
  }
}

}  // namespace pmuprof::test
