#pragma once

#include <vector>

#include "core/base/batch_worker.hpp"
#include "report/profile/build/time_slices.hpp"
#include "report/resolve/stack_table.hpp"
#include "report/weights/attribution.hpp"

namespace pmuprof {

/// A sample that read no counters, with all that depends on its moment settled.
struct LocatedSample {
  LocatedStack stack;
  std::uint64_t period = 0;
  Nanos time = 0;
  ThreadId thread{};
  std::uint32_t event = 0;
};

/// The tallies of each thread and stack. It does not look at the replay, and so can be filled on
/// another thread.
class alignas(kFalseSharingRange) CellTable {
 public:
  /// `slices`, if given, get each sample too.
  CellTable(const RecordingInfo& info, AttributionMode mode, bool keeps_times, TimeSlices* slices);

  /// `listed` are the callers that their stacks list.
  void add(std::span<const LocatedSample> samples, std::span<const SiteKey> listed);
  void add_deltas(CellId cell, const DecodedRecord& record, const SampleAmounts& amounts);
  /// A sample of wall-clock time.
  void add_stretch(CellId cell, TimeRange stretch, std::size_t event, const EventTally& tally);
  void scale(double factor);

  CellId cell_of(ThreadId thread, StackId stack) { return cells_.intern({thread, stack}); }
  StackTable& stacks() { return stacks_; }
  Attribution& attribution() { return attribution_; }
  /// All but the stacks and the tallies.
  void move_cells_into(Profile& profile);

 private:
  void note_time(CellId cell, Nanos time, std::size_t event, std::span<const Amount> amounts);

  std::vector<EventRole> roles_;
  bool keeps_times_;
  TimeSlices* slices_;
  StackTable stacks_;
  DenseInterner<Cell, CellId, &Cell::stack> cells_;
  Attribution attribution_;
  std::vector<TimedSample> timed_samples_;
};

}  // namespace pmuprof
