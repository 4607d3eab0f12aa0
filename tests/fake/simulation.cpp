#include "tests/fake/simulation.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/support/paths.hpp"

namespace pmuprof::test {
namespace {

/// Above any real pid, so that nothing mistakes a process of the host for a simulated one.
constexpr std::int32_t kFirstTid = 5'000'000;
/// A wait for something that never happens fails the test and does not hang it.
constexpr Nanos kLongestSimulation = 3600 * kSecond;
/// From a fork to the child's first instruction. It keeps their records in order across CPUs.
constexpr Nanos kForkLatency = kMicrosecond;

bool is_alive(const Task* task) { return task != nullptr && task->state != Task::State::kExited; }

std::string comm_for(const std::string& name) {
  constexpr std::size_t kLongestComm = 15;
  return name.substr(0, kLongestComm);
}

Task make_caller(World& world, const Image& image) {
  return {.pid = Pid{kFirstTid},
          .tid = Tid{kFirstTid},
          .parent = Pid{1},
          .comm = "pmuprof",
          .script = Script({.user_stack = {image.functions.at("compute")},
                            .rates = index_rates(world, ordinary_rates())}),
          .image = &image};
}

ExitStatus exit_status_of(const ProgramRun& run, int signal) {
  ExitStatus status{.signal = signal != 0 ? signal : run.program.exit_signal};
  if (status.signal == 0) status.code = run.program.exit_code;
  for (const Task* task : run.tasks) {
    if (task == nullptr || is_alive(task)) continue;
    status.user_time += task->user_time;
    status.system_time += task->system_time;
  }
  return status;
}

}  // namespace

Simulation::Simulation(Machine machine, std::uint64_t seed)
    : world_{.machine = std::move(machine),
             .seeds = SeededRandom(seed),
             .noise = SeededRandom(~seed)} {
  for (int cpu = 0; cpu < world_.machine.cpu_count; ++cpu)
    processors_.emplace_back(world_, Cpu{cpu});
  tasks_.push_back(make_caller(world_, images_[""] = load_image(workload("simulated"))));
}

Processor& Simulation::processor(Cpu cpu) {
  return processors_.at(static_cast<std::size_t>(raw(cpu)));
}

Task* Simulation::living_task(Tid tid) {
  const auto index = static_cast<std::size_t>(raw(tid) - kFirstTid);
  return index < tasks_.size() && is_alive(&tasks_[index]) ? &tasks_[index] : nullptr;
}

void Simulation::run_until_stirred(Nanos deadline) {
  struct Plan {
    Processor* processor;
    Nanos time;
  };
  std::vector<Plan> plans;
  bool stale = true;
  for (world_.stirred = false; !world_.stirred;) {
    if (std::exchange(stale, false)) {
      plans.clear();
      for (Processor& one : processors_) plans.push_back({&one, one.next_event()});
    }
    Plan* first = plans.data();
    for (Plan& plan : plans) first = plan.time < first->time ? &plan : first;
    const Nanos alarm = alarms_.empty() ? kForever : alarms_.begin()->first;
    const Nanos next = std::min(alarm, first->time);
    world_.now = std::min(next, deadline);
    if (world_.now > World::kStartTime + kLongestSimulation) {
      throw std::logic_error("the simulation has run for an hour: something waits for ever");
    }
    if (next > deadline) break;

    if (alarm == next) {
      catch_up();
      alarms_.extract(alarms_.begin()).mapped()();
      stale = true;
      continue;
    }
    Processor& due = *first->processor;
    due.catch_up();
    due.handle_due_events();
    if (due.current().until_leaving() == 0) {
      catch_up();
      leave_cpu(due.current());
      stale = true;
    }
    first->time = due.next_event();
  }
  catch_up();
}

void Simulation::run_for(Nanos duration) {
  const Nanos deadline = later(world_.now, duration);
  while (world_.now < deadline) run_until_stirred(deadline);
}

void Simulation::spin(Nanos duration, Cpu cpu) {
  Task& task = caller();
  task.until_sleep = duration;
  const std::vector<Cpu>& allowed = world_.machine.caller_cpus;
  if (!allowed.empty() && std::ranges::count(allowed, cpu) == 0) cpu = allowed.front();
  place_for(cpu).add(task);
  while (task.state == Task::State::kRunnable) run_until_stirred(kForever);
}

void Simulation::at(Nanos time, std::function<void()> action) {
  alarms_.emplace(time, std::move(action));
}

void Simulation::reschedule() {
  for (Processor& one : processors_) one.reschedule();
}

void Simulation::deliver_traces() {
  for (Processor& one : processors_) one.deliver_traces();
}

ProgramRun& Simulation::fork_program(Program program, bool from_caller) {
  const auto [image, is_new] = images_.try_emplace(program.executable);
  if (is_new) image->second = load_image(program.executable);
  const std::vector<Task*> unborn(program.threads.size());
  ProgramRun& run = runs_.emplace_back(ProgramRun{std::move(program), &image->second, unborn});
  create_task(run, 0, from_caller ? &caller() : nullptr);
  return run;
}

void Simulation::start_program(ProgramRun& run) {
  Task& main = *run.tasks.front();
  place_for(main.thread->cpu).add(main);
  exec(main);
  for (std::size_t index = 1; index < run.tasks.size(); ++index) {
    at(world_.now + kForkLatency + run.program.threads[index].start,
       [this, &run, index] { start_thread(run, index); });
  }
}

void Simulation::kill_program(ProgramRun& run, int signal) {
  for (Task* task : run.tasks) {
    if (is_alive(task) && task->pid == run.tasks.front()->pid) end_task(*task, signal);
  }
}

void Simulation::catch_up() {
  for (Processor& one : processors_) one.catch_up();
}

Processor& Simulation::place_for(Cpu wish) {
  if (raw(wish) >= 0 && raw(wish) < world_.machine.cpu_count) return processor(wish);
  return *std::min_element(
      processors_.begin(), processors_.end(),
      [](const Processor& left, const Processor& right) { return left.load() < right.load(); });
}

Task& Simulation::create_task(ProgramRun& run, std::size_t index, const Task* creator) {
  const Thread& thread = run.program.threads.at(index);
  const Tid tid{kFirstTid + static_cast<std::int32_t>(tasks_.size())};
  Task& task = tasks_.emplace_back(
      Task{.pid = Pid{raw(tid)},
           .tid = tid,
           .parent = Pid{1},
           .script = Script(world_, run.program, thread, *run.image, tid),
           .run = &run,
           .thread = &thread,
           .until_exit = thread.work,
           .until_sleep = thread.sleep_every,
           .until_migration = thread.migrations.empty() ? kForever : thread.migrate_every});
  run.tasks[index] = &task;
  if (creator == nullptr) return task;

  const bool same_process = index != 0 && thread.origin == Thread::Origin::kThread;
  if (same_process) task.pid = creator->pid;
  task.parent = same_process ? creator->parent : creator->pid;
  task.comm = creator->comm;
  task.image = creator->image;
  task.cpu = creator->cpu;
  inherit_groups(world_, creator->groups, task.groups);
  processor(creator->cpu).emitter().fork(*creator, task);
  return task;
}

void Simulation::start_thread(ProgramRun& run, std::size_t index) {
  const Thread& thread = run.program.threads[index];
  const Task* creator = run.tasks.at(thread.parent);
  if (!is_alive(creator)) {
    const auto other = std::find_if(run.tasks.begin(), run.tasks.end(), is_alive);
    if (other == run.tasks.end()) return;
    creator = *other;
  }
  Task& task = create_task(run, index, creator);
  at(world_.now + kForkLatency, [this, &task, &thread] {
    if (!is_alive(&task)) return;
    place_for(thread.cpu).add(task);
    if (thread.origin == Thread::Origin::kForkAndExec) {
      exec(task);
    } else if (!thread.name.empty()) {
      task.comm = comm_for(thread.name);
      processor(task.cpu).emitter().comm(task, false);
    }
  });
}

void Simulation::exec(Task& task) {
  task.comm = comm_for(task.thread->name.empty() ? task.run->program.name : task.thread->name);
  task.image = task.run->image;
  enable_groups_on_exec(task.groups);
  Processor& place = processor(task.cpu);
  place.reschedule();
  place.emitter().comm(task, true);
  place.emitter().map_image(task);
}

void Simulation::leave_cpu(Task& task) {
  if (task.until_exit == 0) {
    end_task(task, 0);
    return;
  }
  task.state = Task::State::kAsleep;
  processor(task.cpu).remove(task);
  if (task.thread == nullptr) {
    world_.stirred = true;  // The caller's spin is over.
    return;
  }

  const Thread& thread = *task.thread;
  Cpu destination = task.cpu;
  if (task.until_migration == 0) {
    task.until_migration = thread.migrate_every;
    destination = thread.migrations[task.migrations++ % thread.migrations.size()];
    task.migrated = destination != task.cpu;
  }
  Nanos pause = 0;
  if (task.until_sleep == 0) {
    task.until_sleep = thread.sleep_every;
    pause = thread.sleep_for;
  }
  at(later(world_.now, pause), [this, &task, destination] {
    if (is_alive(&task)) processor(destination).add(task);
  });
}

void Simulation::end_task(Task& task, int signal) {
  Processor& place = processor(task.cpu);
  place.deliver_traces();
  place.emitter().exit(task);
  retire_groups(task.groups);
  place.reschedule();
  task.state = Task::State::kExited;
  place.remove(task);
  world_.stirred = true;

  ProgramRun& run = *task.run;
  const Pid first = run.tasks.front()->pid;
  const bool goes_on = std::any_of(run.tasks.begin(), run.tasks.end(), [&](const Task* other) {
    return is_alive(other) && other->pid == first;
  });
  if (!goes_on && !run.exit) run.exit = exit_status_of(run, signal);
}

}  // namespace pmuprof::test
