#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "core/perfdata/records/sample_id.hpp"
#include "core/perfdata/records/time_order.hpp"
#include "core/rewrite/access_filter.hpp"
#include "core/rewrite/aux_rewriter.hpp"
#include "core/rewrite/early_samples.hpp"
#include "core/rewrite/fault_thinner.hpp"
#include "core/rewrite/running_totals.hpp"
#include "core/stream/stage_chain.hpp"
#include "core/wall/wall_clock.hpp"

namespace pmuprof {

/// Turns the kernel's records into the file's: in time order, with our ids and running totals.
class RecordRewriter : NonMovable {
 public:
  /// A plan with wall-clock time needs `files`.
  explicit RecordRewriter(const RecordPlan& plan, StageChain stages = {},
                          const SystemFiles* files = nullptr);

  /// Takes what a batch holds, and appends the records that no later batch can precede. After a
  /// small batch that closely follows another, those may wait for the next.
  void add(Batch& batch, ByteBuffer& out);
  /// The buffer of an earlier batch whose records have all been appended; empty if there is none.
  ByteBuffer take_spare();
  /// `take` is called at each cut, when `out` ends with the last record before it.
  void on_cut(std::function<void(const Cut&, ByteBuffer& out)> take) {
    take_cut_ = std::move(take);
  }
  /// Appends the rest.
  void finish(ByteBuffer& out);
  /// Appends a loss that no record of the kernel's has announced.
  void add_loss(std::uint64_t count, ByteBuffer& out);

  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// Adds what the samples have shown about the events, and mends the counts by it.
  void complete(RecordingTotals& totals) const;

 private:
  /// What `order_` points into. Copies of stacks are too large to copy once more.
  struct HeldRecords {
    Nanos newest = 0;
    ByteBuffer records;
  };

  /// Those made by `time` on the recorder's clock.
  void release_cuts(Nanos time, ByteBuffer& out);
  void release(Nanos limit, ByteBuffer& out);
  void rewrite_sample(const Route& route, Record record, ByteBuffer& out);
  void count_branches(Sample& sample);
  [[nodiscard]] bool trace_is_over() const { return tally_.branches == plan_->max_branches; }
  void take_other(const Route* route, Record record, ByteBuffer& out);
  void rewrite_other(const Route* route, Record record, ByteBuffer& out);

  const RecordPlan* plan_;
  StageChain stages_;
  RecordLayout layout_;
  std::deque<HeldRecords> held_;
  TimeOrder order_;
  std::unordered_map<EventId, Route> routes_;
  std::deque<std::pair<Nanos, EventId>> closing_;  ///< Routes to drop once that time is released.
  std::deque<std::pair<Nanos, Cut>> cuts_;         ///< Each with its time on the records' clock.
  std::function<void(const Cut&, ByteBuffer&)> take_cut_;
  AccessFilter access_filter_;
  CountAudit audit_;
  RunningTotals totals_;
  std::vector<FaultThinner> thinners_;
  std::optional<WallClock> wall_;
  EarlySamples early_;
  Nanos next_release_ = 0;
  std::size_t unreleased_bytes_ = 0;               ///< What has come since the last release.
  Nanos time_ = 0;                                 ///< Of the last record written.
  std::vector<std::vector<Nanos>> timer_periods_;  ///< By event of the file.
  Tally tally_;
  AuxRewriter aux_;
};

}  // namespace pmuprof
