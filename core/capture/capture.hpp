#pragma once

#include <optional>
#include <vector>

#include "core/capture/source.hpp"
#include "core/session/cpu_clock.hpp"
#include "core/session/record_plan.hpp"

namespace pmuprof {

/// A recording's open events and rings. It belongs to the thread that drains them.
///
/// Most groups are opened for each CPU and inherited by new threads. One that the kernel will not
/// let threads inherit is opened for each thread when its FORK record arrives, with a ring of its
/// own, and closed when the thread exits.
class Capture : Pinned {
 public:
  Capture(Kernel& kernel, const RecordPlan& plan, Target& target);

  /// Starts events that no exec will start.
  void enable();
  /// Sleeps until there is something to drain, the target ends or the time is up.
  void wait(Nanos timeout);
  /// Empties every ring.
  Batch drain();
  /// Stops and closes every event. Returns the last batch.
  Batch close();

  /// The fallbacks taken when opening.
  [[nodiscard]] const Warnings& opening_warnings() const { return opening_warnings_; }
  /// After close(): the final counts and the CPU time, and what could not be followed.
  [[nodiscard]] RecordingTotals totals() const;
  /// After close(): how many records the kernel says it lost.
  [[nodiscard]] std::uint64_t lost() const { return lost_; }
  [[nodiscard]] bool ended_full() const { return ended_full_; }

 private:
  void open_all();
  [[nodiscard]] std::size_t open_cpu_sources_that_fit();
  [[nodiscard]] bool open_cpu_sources(std::size_t pages);
  void open_fork_watchers();
  void open_software_twins();
  [[nodiscard]] std::optional<Source> open_thread(const EventScope& scope, bool at_exec);
  void follow_new_threads();
  void follow(Tid tid);
  void adopt(Source source);
  void retire(const Source& source);
  [[nodiscard]] FinalCount final_count(std::size_t group, std::size_t member) const;

  Kernel* kernel_;
  const RecordPlan* plan_;
  Target* target_;
  std::vector<Source> sources_;
  std::vector<Source> fork_watchers_;
  std::optional<CpuClock> cpu_clock_;
  /// By file event: inherited counters beside followed ones, which miss each thread's first
  /// moments.
  std::vector<std::vector<OpenGroup>> twins_;
  std::vector<WaitEntry> waiting_;
  Batch batch_;

  std::vector<GroupReading> readings_;  ///< By planned group, of the copies closed so far.
  std::uint64_t lost_ = 0;
  bool ended_full_ = false;
  std::uint64_t unfollowed_ = 0;
  std::string unfollowed_cause_;
  Warnings opening_warnings_;
};

}  // namespace pmuprof
