#pragma once

#include "core/count/slice_log.hpp"
#include "core/plan/record_plan.hpp"
#include "core/probe/open_group.hpp"

namespace pmuprof {

/// What a recording's multiplexed groups and their anchors counted at each rotation.
class AnchorLog {
 public:
  /// `plan` must outlive it.
  explicit AnchorLog(const RecordPlan& plan);

  /// When add() should be called next.
  [[nodiscard]] Nanos due() const { return due_; }
  /// Takes each group's counts so far, which were read between these times.
  void add(std::vector<GroupReading> readings, Nanos began, Nanos ended);
  /// Gives an estimate to each of the counts that it can.
  void scale(RecordingTotals& totals) const;

 private:
  /// The file's events come first, and then a row for each group, of which anchors use theirs.
  [[nodiscard]] std::size_t row_of_anchor(std::size_t group) const {
    return plan_->info.events.size() + group;
  }

  const RecordPlan* plan_;
  SliceLog slices_;
  std::vector<GroupReading> last_;
  Nanos due_ = 0;
  Nanos read_cost_ = kSecond;
};

}  // namespace pmuprof
