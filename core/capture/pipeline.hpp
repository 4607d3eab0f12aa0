#pragma once

#include <exception>
#include <mutex>
#include <thread>

#include "core/capture/batch_queue.hpp"
#include "core/capture/transcriber.hpp"
#include "core/perfdata/writer.hpp"

namespace pmuprof {

/// Takes batches from the draining thread, and transcribes and writes them on a thread of its own,
/// so that a slow disk never holds up the rings. That thread owns the writer until finish().
class Pipeline : Pinned {
 public:
  static constexpr std::size_t kQueueBytes = std::size_t{128} << 20;

  struct Status {
    Tally tally;
    std::uint64_t bytes = 0;
    bool failed = false;
  };

  /// Beyond `queue_bytes` it drops samples, and beyond twice that all records; both count as loss.
  Pipeline(const RecordPlan& plan, Writer& writer, std::size_t queue_bytes = kQueueBytes,
           Stages stages = {});
  ~Pipeline();

  /// Never waits.
  void submit(Batch batch);
  [[nodiscard]] Status status() const;

  /// Writes all that is left, or throws what stopped the writing. `kernel_lost` is the kernel's own
  /// count, which also has the last loss of each ring, for which it sends no record.
  Tally finish(std::uint64_t kernel_lost);

 private:
  void shed_load(Batch& batch, bool keep_side_records);
  void work();
  void write(ByteBuffer& records);
  void stop();

  const RecordPlan* plan_;
  Writer* writer_;
  std::size_t queue_bytes_;
  BatchQueue queue_;
  Transcriber transcriber_;
  std::uint64_t shed_ = 0;  ///< Records that we dropped, which the kernel's count lacks.

  mutable std::mutex status_mutex_;
  Status status_;
  std::exception_ptr failure_;  ///< Read only after the join.
  std::thread thread_;
};

}  // namespace pmuprof
