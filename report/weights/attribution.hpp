// How the amounts in samples become weights on cells.
#pragma once

#include <map>
#include <vector>

#include "report/weights/estimator.hpp"

namespace pmuprof {

/// Charges a sample's period to the sample's own cell. Deltas go there too, until finish() puts the
/// estimator's weights in their place. A timer's weight is its interval and not its delta, which
/// would also hold any time that it could not sample.
class Attribution {
 public:
  Attribution(const RecordingInfo& info, AttributionMode mode);

  /// Takes a sample that read no counters. `event` is the one that took it.
  void add_period(CellId cell, std::size_t event, std::uint64_t period);
  /// Takes the others, in time order. False if the deltas span a loss, and so go to no cell.
  bool add_deltas(CellId cell, std::size_t event, const Sample& sample,
                  const SampleAmounts& amounts);
  /// Records were lost or sampling was paused, so the next deltas span unknown code.
  void note_loss(Cpu cpu);
  void end_thread(Tid tid);
  /// A row for each cell.
  TallyTable& tallies() { return tallies_; }
  /// Gives a profile its tallies, once it has its cells, its frames and its counts.
  void finish(Profile& profile) &&;

 private:
  [[nodiscard]] double time_of_tick(std::size_t timer, std::uint64_t period) const;
  void limit_to_count(std::size_t index);
  void estimate_group(const GapLog& log);
  void share_out_errors(std::size_t event, const std::vector<double>& errors, std::size_t timer);

  const RecordingInfo* info_;
  std::vector<EventRole> roles_;
  TallyTable tallies_;
  Profile* profile_ = nullptr;  ///< Only while finishing.
  AttributionMode mode_;
  /// For each event, the mean time between the samples of all the timers that it stands for; 0 if
  /// only the samples' periods tell.
  std::vector<double> intervals_;
  std::vector<std::vector<Nanos>> periods_;  ///< Of those timers.
  std::map<std::size_t, GapLog> logs_;       ///< By the leader of each group whose samples read it.
};

}  // namespace pmuprof
