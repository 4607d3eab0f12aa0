#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "core/capture/batch_queue.hpp"
#include "core/capture/load_shedder.hpp"
#include "core/capture/record_rewriter.hpp"
#include "core/perfdata/write/writer.hpp"

namespace pmuprof {

/// Takes batches from the draining thread, and transcribes and writes them on a thread of its own,
/// so that a slow disk never holds up the rings. That thread owns the writer until finish().
class Pipeline : NonMovable {
 public:
  static constexpr std::size_t kQueueBytes = std::size_t{128} << 20;

  struct Status {
    Tally tally;
    std::uint64_t bytes = 0;
    bool failed = false;
  };

  /// As the queue nears `queue_bytes`, a LoadShedder makes the batches smaller.
  Pipeline(const RecordPlan& plan, Writer& writer, std::size_t queue_bytes = kQueueBytes,
           Stages stages = {});
  ~Pipeline();

  /// Never waits.
  void submit(Batch batch);
  /// For the records of the next batch.
  ByteBuffer spare_buffer() { return queue_.take_spare(); }
  [[nodiscard]] Status status() const;
  /// What was given up to keep the queue bounded, followed by `cure`.
  [[nodiscard]] Warnings warnings(const std::string& cure) const { return shedder_.warnings(cure); }

  /// Writes all that is left, or throws what stopped the writing. `kernel_lost` is the kernel's own
  /// count, which also has the last loss of each ring, for which it sends no record.
  /// At least `skipped_ticks` of it were never records.
  Tally finish(std::uint64_t kernel_lost, std::uint64_t skipped_ticks = 0);
  /// After finish(), as RecordingTotals has them.
  [[nodiscard]] std::vector<std::size_t> aliased_events() const {
    return rewriter_.aliased_events();
  }

 private:
  void work();
  void write(ByteBuffer& records);
  void stop();

  Writer* writer_;
  LoadShedder shedder_;
  BatchQueue queue_;
  RecordRewriter rewriter_;

  mutable std::mutex status_mutex_;
  Status status_;
  std::exception_ptr failure_;  ///< Read only after the join.
  std::thread thread_;
};

}  // namespace pmuprof
