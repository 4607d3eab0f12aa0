#pragma once

#include <unordered_map>

#include "core/base/warnings.hpp"
#include "core/capture/batch.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Makes batches smaller when the pipeline falls behind, giving up first what is missed least.
/// Maps and names are kept longest, since every later sample needs them.
class LoadShedder {
 public:
  /// It shortens copies of stacks once half of `queue_bytes` is waiting, drops samples at all of
  /// it, and drops all records at twice that.
  LoadShedder(const RecordPlan& plan, std::size_t queue_bytes)
      : plan_(&plan), layout_(plan.tracker.attr), queue_bytes_(queue_bytes) {}

  /// Give it every batch. What it drops is announced there as loss.
  void relieve(Batch& batch, std::size_t queued_bytes);

  [[nodiscard]] std::uint64_t dropped() const { return dropped_samples_ + dropped_others_; }
  [[nodiscard]] Warnings warnings(const std::string& advice) const;

 private:
  void shorten_stacks(Batch& batch);
  void drop_records(Batch& batch, bool keep_side_records);

  const RecordPlan* plan_;
  RecordLayout layout_;
  std::size_t queue_bytes_;
  std::unordered_map<EventId, const perf_event_attr*> attrs_;
  std::uint64_t shortened_ = 0;
  std::uint64_t dropped_samples_ = 0;
  std::uint64_t dropped_others_ = 0;
};

}  // namespace pmuprof
