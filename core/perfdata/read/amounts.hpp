// How much of each event a sample stands for.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/base/non_movable.hpp"
#include "core/perfdata/info/event_index.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {

struct Amount {
  std::size_t event = 0;
  std::uint64_t value = 0;
};

struct SampleAmounts {
  /// The sample's period; or, if it read counters, how far each one moved, unscaled. A counter that
  /// did not move is left out, as perf does.
  std::span<const Amount> amounts;

  /// The rest is only for a sample that read counters.
  bool has_deltas = false;
  /// A small number for the copy of the group that was read. Its deltas follow one another.
  std::uint32_t stream = 0;
  /// The stream's first sample, whose deltas start from 0. An ended stream's number is used again.
  bool starts_stream = false;
  /// How far the group's two times moved; 0 if they were not recorded.
  Nanos enabled = 0;
  Nanos running = 0;
};

/// Keeps each counter's last value: by id, or by id and thread if the event is inherited.
class AmountTracker : NonMovable {
 public:
  explicit AmountTracker(std::span<const RecordedEvent> events);

  /// Give it every sample, in time order, before any filter. Valid until the next call.
  [[gnu::always_inline]] const SampleAmounts& take(std::size_t event, const Sample& sample) {
    if (!sample.read.empty()) return take_deltas(event, sample);
    period_.front() = {.event = event, .value = sample.period};
    return result_of_period_;
  }
  /// Call it for each EXIT record: a later thread with the same id counts from 0.
  void end_thread(Tid tid);

  /// Code: counter-went-back.
  [[nodiscard]] Warnings warnings() const;

 private:
  struct Counter {
    std::optional<std::size_t> event;
    std::uint64_t value = 0;
    /// For a group's leader:
    std::optional<std::uint32_t> stream;
    Nanos enabled = 0;
    Nanos running = 0;
  };
  using Counters = std::unordered_map<EventId, Counter>;

  const SampleAmounts& take_deltas(std::size_t event, const Sample& sample);
  void advance_stream(Counter& leader, const ReadBlock& read);

  EventIndex index_;
  std::vector<bool> counts_by_thread_;
  Counters shared_;
  std::unordered_map<Tid, Counters> by_thread_;
  std::vector<std::uint32_t> free_streams_;
  std::uint32_t stream_count_ = 0;
  std::uint64_t backward_steps_ = 0;
  std::vector<Amount> amounts_;
  SampleAmounts result_;
  std::vector<Amount> period_ = std::vector<Amount>(1);
  SampleAmounts result_of_period_{.amounts = period_};
};

}  // namespace pmuprof
