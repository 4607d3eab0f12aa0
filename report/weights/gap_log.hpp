// The stretches between consecutive samples of a timer-led group.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/perfdata/read/amounts.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// A stretch in which one thread ran without a break, with a sample at each end.
struct Gap {
  CellId from{};
  CellId to{};
  float length = 0;    ///< In ns of the group's clock.
  float expected = 0;  ///< How long after `from` the next tick was due.
  /// That tick gave no sample: under exclude_kernel, perf_swevent_hrtimer() drops those in the
  /// kernel.
  bool skipped_tick = false;
};

/// Keeps a group's gaps with each counter's change over them. Past a fixed number it keeps a random
/// share, so that memory does not grow with the recording.
class GapLog {
 public:
  /// For the group that the file's event `leader` leads.
  GapLog(const RecordingInfo& info, std::size_t leader);

  /// Takes each sample of the group, in time order. False if its deltas span samples that are
  /// missing.
  bool add(CellId cell, const Sample& sample, const SampleAmounts& amounts);
  /// Records were lost or sampling was paused: on that CPU, or on any.
  void note_loss(Cpu cpu);
  void end_thread(Tid tid);

  [[nodiscard]] std::size_t leader() const { return leader_; }
  [[nodiscard]] std::span<const std::size_t> counters() const { return counters_; }
  [[nodiscard]] std::span<const Gap> gaps() const { return gaps_; }
  /// The change of the `counter`th of counters() over the `gap`th of gaps().
  [[nodiscard]] double delta(std::size_t gap, std::size_t counter) const {
    return deltas_[(gap * counters_.size()) + counter];
  }
  /// How many gaps of the recording each kept one stands for.
  [[nodiscard]] double thinning() const {
    return static_cast<double>(std::uint64_t{1} << halvings_);
  }
  /// Only several timers give short gaps.
  [[nodiscard]] bool has_windows() const { return periods_.size() > 1; }
  /// Each counter followed one thread, so a thread's total is exact whatever its functions' are.
  [[nodiscard]] bool follows_threads() const { return follows_threads_; }

 private:
  /// One copy of the group, whose deltas follow one another.
  struct Stream {
    CellId cell{};
    Tid tid = kNoTid;
    Nanos time = 0;
    Nanos clock = 0;
    std::uint64_t losses = 0;
    std::vector<Nanos> last_ticks;  ///< On that clock, for each timer.
  };

  [[nodiscard]] std::uint64_t losses_on(Cpu cpu) const;
  Stream& stream_of(const Sample& sample, const SampleAmounts& amounts);
  void note_expected_tick(const Stream& stream, std::size_t ticked, Gap& gap) const;
  void keep(const Gap& gap, const SampleAmounts& amounts);
  void halve();
  bool flip_coin();

  std::size_t leader_;
  std::vector<std::size_t> counters_;
  std::vector<Nanos> periods_;
  /// Our files merge the copies of a group, and say so here how to tell them apart.
  std::optional<CounterSpan> span_;
  std::map<std::pair<Tid, std::int64_t>, Stream> streams_;
  std::uint64_t losses_ = 0;  ///< Those that may concern every stream.
  std::map<Cpu, std::uint64_t> cpu_losses_;
  std::vector<Gap> gaps_;
  std::vector<float> deltas_;
  unsigned halvings_ = 0;
  std::uint64_t coin_flips_ = 0;
  bool follows_threads_ = true;
};

}  // namespace pmuprof
