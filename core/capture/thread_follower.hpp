#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/capture/event_ring.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Stands in for inheritance where the kernel refuses it. Each thread gets its own copy of such
/// groups, with a ring of its own, when its FORK record arrives.
class ThreadFollower {
 public:
  /// Starts to listen for new threads. The session's rings may lock `free_pages` more, if known.
  ThreadFollower(Kernel& kernel, const RecordPlan& plan, const Target& target,
                 std::optional<std::size_t> free_pages);

  /// The rings of the threads that the target has now, not yet enabled.
  [[nodiscard]] std::vector<EventRing> open_present_threads();
  /// The rings of the threads that have started since the last call, running unless paused. An AUX
  /// trace lacks their first moments, and a record of that gap is appended to `records`.
  [[nodiscard]] std::vector<EventRing> open_new_threads(ByteBuffer& records);
  /// Call it before closing a ring that came from here.
  void forget(const EventRing& ring);

  /// These wake a wait when a thread starts.
  [[nodiscard]] std::span<EventRing> watchers() { return watchers_; }
  /// Starts or stops its counters, and says whether new threads' rings are to run.
  void set_sampling(bool enabled);
  void disable() const;

  /// An event's count with every thread's first moments, which the followed copies miss.
  [[nodiscard]] std::optional<std::uint64_t> whole_count(std::size_t file_event) const;
  /// Whether the limit on locked memory has made some thread's ring smaller.
  [[nodiscard]] bool shrank_rings() const { return shrank_rings_; }
  [[nodiscard]] Warnings warnings() const;

 private:
  void open_watchers();
  void open_software_counters();
  [[nodiscard]] std::optional<EventRing> open_thread(const EventScope& scope, bool at_exec);
  void map_thread_ring(EventRing& ring, std::size_t pages);
  void map_aux_area(EventRing& ring, const AuxPlan& aux);
  void note_gap(const SampleId& where, ByteBuffer& records) const;
  [[nodiscard]] std::size_t wanted_pages() const;
  [[nodiscard]] std::size_t affordable_pages(std::size_t fewest_parts) const;
  void follow(Tid tid, std::vector<EventRing>& rings);

  Kernel* kernel_;
  const RecordPlan* plan_;
  const Target* target_;
  std::vector<EventRing> watchers_;
  /// By file event: an inherited counter of the same thing, where one costs no hardware.
  std::vector<std::vector<OpenGroup>> counters_;

  std::optional<std::size_t> page_budget_;
  std::size_t locked_pages_ = 0;
  std::size_t open_rings_ = 0;
  bool is_sampling_;
  bool shrank_rings_ = false;
  std::uint64_t unfollowed_ = 0;
  std::string unfollowed_cause_;
};

}  // namespace pmuprof
