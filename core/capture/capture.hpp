#pragma once

#include <optional>
#include <set>
#include <vector>

#include "core/capture/anchor_log.hpp"
#include "core/capture/fault_limiter.hpp"
#include "core/capture/standby_readers.hpp"
#include "core/capture/thread_follower.hpp"
#include "core/plan/record_plan.hpp"
#include "core/target/cpu_clock.hpp"

namespace pmuprof {

/// A recording's open events and rings. It belongs to the thread that drains them.
///
/// Groups are opened for each CPU and inherited by new threads. Those that the kernel will not let
/// threads inherit come from a ThreadFollower.
class Capture : NonMovable {
 public:
  Capture(Kernel& kernel, const RecordPlan& plan, Target& target);

  /// Starts events that no exec will start.
  void enable();
  /// From now on, other threads empty the rings when drain() is late.
  void start_standby_readers();
  /// Stop and restart sampling and counting. Maps and threads are tracked meanwhile.
  void pause();
  void resume();
  [[nodiscard]] bool is_paused() const { return is_paused_; }
  /// Ask before enable().
  [[nodiscard]] std::optional<TimeConversion> time_conversion() const;
  /// Sleeps until there is something to drain, the target ends or the time is up.
  void wait(Nanos timeout);
  /// Empties every ring, and follows the threads that have started. The records go in `buffer`.
  Batch drain(ByteBuffer buffer = {});
  /// Starts or stops one planned group. A pause holds all the same.
  void set_enabled(std::size_t group, bool enabled);
  /// Stops and closes every event. Returns the last batch.
  Batch close();

  /// After close(): the final counts and the CPU time, and the fallbacks taken.
  [[nodiscard]] RecordingTotals totals() const;
  /// The same, before close().
  [[nodiscard]] RecordingTotals totals_so_far();
  /// After close(): how many records the kernel says it lost.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }
  /// How many of those can only be ticks that a late timer skipped.
  [[nodiscard]] std::uint64_t skipped_ticks() const { return skipped_ticks_; }
  [[nodiscard]] bool ended_full() const { return ended_full_; }
  /// Whether the limit on locked memory has kept any ring below its size.
  [[nodiscard]] bool memory_is_short() const;

 private:
  [[nodiscard]] std::size_t wanted_cpu_pages() const;
  void open_cpu_rings_that_fit(std::optional<std::size_t> lockable_pages);
  [[nodiscard]] bool open_cpu_rings(std::size_t pages);
  [[nodiscard]] std::vector<std::size_t> groups_on(Cpu cpu) const;
  [[nodiscard]] std::vector<EventRing> open_groups(std::size_t wake_bytes);
  [[nodiscard]] Nanos time_on(std::span<const Cpu> cpus) const;
  void start_following(std::optional<std::size_t> lockable_pages);
  void adopt(std::vector<EventRing> opened, std::vector<EventRing>& rings);
  void note_shrunk_rings(Warnings& warnings) const;
  [[nodiscard]] Batch empty_rings();
  void end_standby();
  void drop_ended(std::vector<EventRing>& rings);
  void set_sampling(bool enabled);
  void limit_faults(Batch& batch);
  /// What each planned group has counted so far.
  [[nodiscard]] std::vector<GroupReading> read_groups() const;
  [[nodiscard]] RecordingTotals unscaled_totals() const;
  void log_anchors();
  void retire(const EventRing& ring);
  [[nodiscard]] FinalCount final_count(std::size_t group, std::size_t member) const;

  Kernel* kernel_;
  const RecordPlan* plan_;
  Target* target_;
  std::vector<EventRing> cpu_rings_;
  std::optional<StandbyReaders> standby_;  ///< They read `cpu_rings_`, so they have to end first.
  std::size_t cpu_ring_pages_ = 0;
  std::size_t last_batch_bytes_ = 0;
  std::optional<ThreadFollower> follower_;
  std::vector<EventRing> thread_rings_;
  std::optional<CpuClock> cpu_clock_;  ///< None if the plan saves descriptors.
  std::vector<FaultLimiter> limiters_;
  std::vector<WaitEntry> waiting_;
  Batch batch_;
  bool is_paused_;
  std::set<std::size_t> stopped_groups_;
  std::optional<AnchorLog> anchor_log_;
  bool just_switched_ = false;

  std::vector<GroupReading> readings_;  ///< By planned group, of the copies closed so far.
  std::uint64_t lost_ = 0;
  std::uint64_t skipped_ticks_ = 0;
  bool ended_full_ = false;
};

}  // namespace pmuprof
