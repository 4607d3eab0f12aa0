// Writes the records of one CPU into the rings of the events that ask for them.
#pragma once

#include <vector>

#include "core/perfdata/records/side_records.hpp"
#include "tests/fake/counters.hpp"
#include "tests/fake/task.hpp"

namespace pmuprof::test {

/// In each call, `task` is the thread that is on the CPU.
class RecordEmitter {
 public:
  RecordEmitter(World& world, Cpu cpu, const GroupList& cpu_groups)
      : world_(&world), cpu_(cpu), cpu_groups_(&cpu_groups) {}

  void sample(const Task& task, const CounterCopy& counter, std::uint64_t period, bool in_kernel);
  /// Delivers what BTS has stored. A full AUX area disables the counter.
  void trace(const Task& task, CounterCopy& counter);
  /// SPE has picked an operation. A full AUX area disables the counter.
  void spe_record(const Task& task, CounterCopy& counter);
  void spe_start(const Task& task, CounterCopy& counter);
  /// Hands what SPE has written over to the reader.
  void spe_stop(const Task& task, const CounterCopy& counter, std::uint64_t flags = 0);
  void throttle(const Task& task, const CounterCopy& counter);
  void fork(const Task& task, const Task& child);
  void exit(const Task& task);
  void comm(const Task& task, bool is_exec);
  void map_image(const Task& task);
  void context_switch(const Task& task, const Task& next, bool preempted);

 private:
  [[nodiscard]] std::vector<const CounterCopy*> listeners(const Task& task) const;
  [[nodiscard]] SampleId identify(const Task& task, const CounterCopy& counter) const;
  void map_data(const Task& task, const CounterCopy& counter);
  void build_callchain(const perf_event_attr& attr, const Activity& activity, Address kernel_ip,
                       Address user_ip);
  Address somewhere_in(const CodeRange& code);
  template <typename Body>
  void emit(const Task& task, const CounterCopy& counter, const Body& body);
  /// Puts `record_` in the counter's ring.
  void deliver(const Task& task, const CounterCopy& counter, bool is_sample);

  World* world_;
  Cpu cpu_;
  const GroupList* cpu_groups_;
  ByteBuffer record_;
  std::vector<std::uint64_t> read_words_;
  std::vector<std::uint64_t> callchain_;
};

}  // namespace pmuprof::test
