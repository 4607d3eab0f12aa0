// The passing of time, and the lives of threads.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "tests/fake/processor.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

/// Between calls, every CPU is up to date with the clock.
class Simulation : NonMovable {
 public:
  Simulation(Machine machine, std::uint64_t seed);

  [[nodiscard]] World& world() { return world_; }
  [[nodiscard]] const World& world() const { return world_; }
  [[nodiscard]] const std::deque<Task>& tasks() const { return tasks_; }
  [[nodiscard]] const std::deque<Processor>& processors() const { return processors_; }
  [[nodiscard]] Processor& processor(Cpu cpu);
  /// The thread that calls the kernel.
  [[nodiscard]] Task& caller() { return tasks_.front(); }
  /// Null if there is none, or it has exited.
  [[nodiscard]] Task* living_task(Tid tid);

  /// Goes on to `deadline`, but stops early once the world is stirred.
  void run_until_stirred(Nanos deadline);
  void run_for(Nanos duration);
  void spin(Nanos duration, Cpu cpu);
  void at(Nanos time, std::function<void()> action);
  /// It must follow every change to a group.
  void reschedule();
  /// Empties the BTS buffer of every CPU.
  void deliver_traces();

  /// Forks the program's main thread, from the caller or from nowhere, and holds it before exec.
  ProgramRun& fork_program(Program program, bool from_caller);
  void start_program(ProgramRun& run);
  /// Ends every thread of the program's first process.
  void kill_program(ProgramRun& run, int signal);

 private:
  void catch_up();
  Processor& place_for(Cpu wish);
  Task& create_task(ProgramRun& run, std::size_t index, const Task* creator);
  void start_thread(ProgramRun& run, std::size_t index);
  void exec(Task& task);
  void leave_cpu(Task& task);
  void end_task(Task& task, int signal);

  World world_;
  std::deque<Processor> processors_;
  std::deque<Task> tasks_;
  std::deque<ProgramRun> runs_;
  std::map<std::string, Image> images_;
  std::multimap<Nanos, std::function<void()>> alarms_;
};

}  // namespace pmuprof::test
