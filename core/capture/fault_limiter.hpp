#pragma once

#include <optional>
#include <unordered_map>

#include "core/capture/batch.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "core/plan/record_plan.hpp"

namespace pmuprof {

/// Decides when a dense copy of a page fault event may run: a leaky bucket of faults, which stops
/// the copy when it overflows and starts it again when it is empty.
class FaultLimiter {
 public:
  FaultLimiter(const RecordPlan& plan, const FaultCopy& sparse, const FaultCopy& dense);

  /// Takes each batch. Returns whether the copy has to be told of runs() again.
  bool note(const Batch& batch);

  [[nodiscard]] bool runs() const { return runs_; }
  [[nodiscard]] std::size_t group() const { return dense_.group; }

 private:
  double count_excess_faults(const Batch& batch);
  [[nodiscard]] double highest_level() const;

  FaultCopy sparse_;
  FaultCopy dense_;
  RecordLayout layout_;
  std::unordered_map<EventId, bool> is_dense_;  ///< For the ids of both copies.
  bool runs_;
  double level_;
  std::uint64_t sampled_faults_ = 0;  ///< Those taken while the dense copy ran.
  std::optional<Nanos> noted_at_;
  bool just_changed_ = false;
};

}  // namespace pmuprof
