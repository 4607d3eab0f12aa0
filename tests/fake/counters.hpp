// Open events, and the copies of them that do the counting.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/perfdata/records/read_block.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/sys/kernel.hpp"
#include "tests/fake/ring.hpp"
#include "tests/fake/world.hpp"

namespace pmuprof::test {

/// What an attr asks to count.
struct CountSource {
  enum class Kind : std::uint8_t { kClock, kSoftware, kHardware, kFreeRunning };
  /// Where BTS delivers the branches that it counts.
  enum class Trace : std::uint8_t { kNone, kSamples, kAuxArea };

  Kind kind = Kind::kSoftware;
  std::string name;  ///< As in Rates.
  const PmuModel* pmu = nullptr;
  Trace trace = Trace::kNone;

  [[nodiscard]] bool is_from(PmuModel::Kind unit) const {
    return pmu != nullptr && pmu->kind == unit;
  }
};

struct GroupCopy;

/// What one descriptor stands for.
struct OpenEvent {
  perf_event_attr attr{};
  EventScope scope;  ///< With the real id in place of kThisThread.
  EventId id{};
  CountSource source;
  std::size_t quantity = 0;

  OpenEvent* leader = this;
  std::vector<OpenEvent*> members;  ///< Of a leader: itself, then its siblings.
  /// The original and the inherited copies whose threads still live.
  std::vector<GroupCopy*> copies;

  /// Sums over the copies whose threads have exited.
  std::uint64_t retired_value = 0;
  Nanos retired_enabled = 0;
  Nanos retired_running = 0;

  std::weak_ptr<FakeRing> output;
  std::uint64_t lost = 0;

  [[nodiscard]] bool samples() const { return attr.sample_period != 0; }
  [[nodiscard]] bool traces() const { return source.trace != CountSource::Trace::kNone; }
  [[nodiscard]] bool is_spe() const { return source.is_from(PmuModel::Kind::kSpe); }
  [[nodiscard]] bool on_hardware() const { return source.kind == CountSource::Kind::kHardware; }
};

/// One event on one thread or CPU.
struct CounterCopy {
  OpenEvent* event = nullptr;
  GroupCopy* group = nullptr;
  EventId stream_id{};
  bool enabled = false;
  bool enable_on_exec = false;
  double value = 0;
  /// Per nanosecond, in what its CPU is doing now.
  double rate = 0;
  /// It counts time, so it goes on during an interrupt.
  bool follows_time = false;

  /// The next period; 0 when it only counts.
  std::uint64_t period = 0;
  std::uint64_t running_period = 0;
  double until_overflow = 0;
  Nanos last_overflow = 0;
  double value_at_tick = 0;
  double value_at_read = 0;
  /// The overflows within the tick of the last one.
  std::uint64_t overflows_in_tick = 0;
  bool throttled = false;
  /// It or, on newer kernels, another member of its group is throttled.
  bool stopped = false;
  /// What BTS has stored since it was last emptied.
  std::vector<BranchEntry> traced;
  bool told_of_start = false;  ///< SPE has written its ITRACE_START.

  [[nodiscard]] std::uint64_t reading() const;
};

/// The groups of one thread or CPU, in the order in which they get the PMU.
using GroupList = std::list<GroupCopy>;

/// One group on one thread or CPU.
struct GroupCopy {
  GroupList* home = nullptr;
  std::vector<CounterCopy> members;
  bool inherited = false;
  bool in_error = false;
  bool on_pmu = false;
  /// Its thread has been on the CPU that it is bound to.
  bool visited = false;
  Nanos enabled_time = 0;
  Nanos running_time = 0;

  [[nodiscard]] OpenEvent& leader() const { return *members.front().event; }
  [[nodiscard]] bool enabled() const { return members.front().enabled && !in_error; }
  [[nodiscard]] bool allows(Cpu cpu) const;
  /// The hardware PMU that it needs, if any.
  [[nodiscard]] const PmuModel* pmu() const;
};

/// Makes the original copy of a new event, whose `leader` is set, in `home`.
void attach_event(OpenEvent& event, GroupList& home);
/// Removes every copy. The siblings of a leader go on as groups of one.
void detach_event(OpenEvent& event);
void set_enabled(OpenEvent& event, bool enabled);

void inherit_groups(World& world, const GroupList& parent, GroupList& child);
void enable_groups_on_exec(GroupList& groups);
/// Adds the counts of an exiting thread to their events.
void retire_groups(GroupList& groups);

/// What read() gives: sums over all copies. Empty in the error state.
ReadBlock read_event(const OpenEvent& event, const KernelModel& kernel,
                     std::vector<std::uint64_t>& storage);
/// What a sample holds: the values of one copy.
ReadBlock read_copy(const CounterCopy& counter, std::vector<std::uint64_t>& storage);

}  // namespace pmuprof::test
