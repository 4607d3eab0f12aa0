#pragma once

#include <mutex>
#include <optional>

#include "core/perfdata/read/record_placer.hpp"
#include "core/perfdata/read/record_tally.hpp"
#include "core/stream/record_sink.hpp"
#include "core/stream/record_source.hpp"

namespace pmuprof {

/// The sink that holds a recording's latest records for another thread. It passes all on to `copy`,
/// if given.
class RecordQueue final : public RecordSink {
 public:
  explicit RecordQueue(RecordSink* copy) : copy_(copy) {}

  struct Taken {
    ByteBuffer records;
    std::uint64_t dropped = 0;              ///< Samples, since the start.
    std::optional<RecordingTotals> totals;  ///< These are the last records.
  };

  void begin(const RecordingInfo& info) override;
  void publish() override;
  void write(Bytes records) override;
  void end_round() override;
  void flush() override;
  void finish(const RecordingTotals& totals) override;

  /// Valid once the recording has begun.
  [[nodiscard]] const RecordingInfo& info() const { return info_; }
  Taken take();

 private:
  RecordSink* copy_;
  RecordingInfo info_;
  std::mutex mutex_;
  Taken waiting_;
};

/// Gives the records that have come, and then null; a later call gives those that have come since.
class LiveRecords final : public RecordSource {
 public:
  explicit LiveRecords(RecordQueue& queue) : queue_(&queue), info_(queue.info()) {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }
  const DecodedRecord* next() override;
  [[nodiscard]] ReadSummary summary() const override;
  [[nodiscard]] Warnings warnings() const override { return tally_.warnings(); }

 private:
  bool decode(Record record);

  RecordQueue* queue_;
  RecordingInfo info_;
  EventIndex index_{info_.events};
  RecordPlacer placer_{info_.events, index_, ByteOrder::kLittle};
  RecordQueue::Taken taken_;
  std::size_t offset_ = 0;
  bool is_drained_ = true;
  DecodedRecord item_;
  RecordTally tally_;
};

}  // namespace pmuprof
