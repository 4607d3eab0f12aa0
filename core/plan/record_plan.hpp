// From options to the attrs that are opened and the attrs that the file shows.
#pragma once

#include <optional>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/plan/fault_sampling.hpp"
#include "core/plan/record_groups.hpp"

namespace pmuprof {

struct PlannedGroup : SampledGroup {
  std::size_t first_file_event = 0;
  /// Opened for each thread as it appears: it has an AUX area for each, or the kernel is older than
  /// 6.12 and cannot let threads inherit it.
  bool follows_threads = false;
  /// The kernel makes its samples from BTS records, and labels them all as its own.
  bool samples_bts = false;

  /// Where the file shows a member. The timers share one place.
  bool is_in_file = true;
  std::optional<std::size_t> anchor;  ///< If it is multiplexed, the group that counts its anchor.

  [[nodiscard]] std::size_t file_event(std::size_t member) const {
    const std::size_t merged = timers > 1 ? timers - 1 : 0;
    return first_file_event + (member > merged ? member - merged : 0);
  }
};

/// The group whose leader writes to AUX areas: one for each thread if it follows threads, and else
/// one for each CPU.
struct AuxPlan {
  std::size_t group = 0;
  AuxFormat format;
  std::size_t pages = 0;  ///< Halved until the limit on locked memory allows it.
};

/// What a branch trace adds to the options that it records with.
struct TraceSetup {
  TraceNotes notes;
  std::optional<std::uint64_t> max_branches;  ///< The trace ends there, and the command runs on.
  std::optional<std::uint64_t> max_bytes;     ///< Or there.
  std::optional<std::uint64_t> aux_pages;     ///< A power of two.
  Warnings fallbacks;                         ///< Those taken in choosing its source.
};

struct WallPlan {
  std::size_t first_file_event = 0;  ///< Of the three, by ThreadState.
  std::size_t timer = 0;             ///< The event of the file whose samples say where threads run.
  /// These groups are not in the file. The first reports context switches, unless the tracker has
  /// to. The second samples each, if the kernel may be watched.
  std::optional<std::size_t> report_group;
  std::optional<std::size_t> switch_group;
  std::uint32_t stack_bytes = 0;  ///< What is read of a blocked thread's stack.
};

struct RecordPlan {
  std::vector<PlannedGroup> groups;
  /// For each event of the file that is a page fault with copies.
  std::vector<std::vector<FaultCopy>> faults;
  /// Owns each CPU's ring, and reports maps, names, forks and exits. All events share its trailer.
  Event tracker;
  RecordingInfo info;
  std::size_t ring_pages = 0;
  bool ring_pages_given = false;
  /// How much of the user stack each sample copies. The file gets call chains, and not the copies.
  std::uint32_t stack_bytes = 0;
  std::uint64_t stack_rate = 1;  ///< About how many copies a busy CPU makes in a second.
  std::optional<AuxPlan> aux;
  std::optional<WallPlan> wall;
  std::uint64_t max_branches = UINT64_MAX;
  std::uint64_t max_bytes = UINT64_MAX;
  std::uint64_t seed = 0;
  bool has_default_events = false;
  /// There are too few to open more than the groups: the first on each CPU does the tracker's work.
  bool saves_descriptors = false;

  [[nodiscard]] bool is_trace() const { return info.plan && !info.plan->trace.source.empty(); }
  [[nodiscard]] bool uses_spe() const {
    return aux && aux->format.kind == AuxFormat::Kind::kArmSpe;
  }
  [[nodiscard]] bool follows_threads() const;
  [[nodiscard]] bool samples_switches(std::size_t group) const {
    return wall && wall->switch_group == group;
  }
  /// The first event's samples in a second of CPU time; 0 if that depends on the program.
  [[nodiscard]] std::uint64_t sampling_rate() const;
};

/// The file's ids are our own, since a session gains and loses kernel events as it runs.
constexpr EventId file_event_id(std::size_t file_event) { return EventId{file_event + 1}; }

/// Makes `attr` report the maps, names, forks and exits that `tracker` does.
void copy_tracking(const perf_event_attr& tracker, perf_event_attr& attr);

/// A plan with no events yet: the host, the clock, the command and the trace's notes.
RecordPlan empty_plan(const Kernel& kernel, const Target& target, const TraceSetup& trace);

RecordPlan plan_recording(Kernel& kernel, const RecordOptions& options, const Target& target,
                          const TraceSetup& trace);

}  // namespace pmuprof
