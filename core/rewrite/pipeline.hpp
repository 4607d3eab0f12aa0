#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "core/rewrite/batch_queue.hpp"
#include "core/rewrite/load_shedder.hpp"
#include "core/rewrite/record_rewriter.hpp"
#include "core/stream/record_sink.hpp"

namespace pmuprof {

/// Takes batches from the draining thread, and rewrites and writes them on a thread of its own, so
/// that a slow disk never holds up the rings. From the first batch until finish(), that thread owns
/// the stages and the sink.
class Pipeline : NonMovable {
 public:
  static constexpr std::size_t kQueueBytes = std::size_t{128} << 20;

  /// As the queue nears `queue_bytes`, a LoadShedder makes the batches smaller.
  Pipeline(const RecordPlan& plan, const StageChain& stages, RecordSink& sink,
           std::size_t queue_bytes = kQueueBytes, const SystemFiles* files = nullptr);
  ~Pipeline();

  /// Never waits.
  void submit(Batch batch);
  /// For the records of the next batch.
  ByteBuffer spare_buffer() { return queue_.take_spare(); }
  /// Throws what has stopped the writing, if anything has.
  [[nodiscard]] RecordProgress progress() const;
  /// What was given up to keep the queue bounded, followed by `advice`.
  [[nodiscard]] Warnings warnings(const std::string& advice) const {
    return shedder_.warnings(advice);
  }

  /// Writes all that is left, or throws what stopped the writing. `kernel_lost` is the kernel's own
  /// count, which also has the last loss of each ring, for which it sends no record.
  /// At least `skipped_ticks` of it were never records.
  Tally finish(std::uint64_t kernel_lost, std::uint64_t skipped_ticks = 0);
  /// After finish(): see RecordRewriter.
  void complete(RecordingTotals& totals) const { rewriter_.complete(totals); }

 private:
  void enqueue(Batch batch);
  void work();
  void write(ByteBuffer& records);
  void stop();

  StageChain stages_;
  RecordSink* sink_;
  LoadShedder shedder_;
  BatchQueue queue_;
  RecordRewriter rewriter_;
  Nanos submitted_until_ = 0;
  Nanos next_wake_ = 0;

  mutable std::mutex mutex_;  ///< Guards the next two.
  RecordProgress progress_;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace pmuprof
