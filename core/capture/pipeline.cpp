#include "core/capture/pipeline.hpp"

#include "core/perfdata/side_records.hpp"

namespace pmuprof {

Pipeline::Pipeline(const RecordPlan& plan, Writer& writer, std::size_t queue_bytes, Stages stages)
    : plan_(&plan),
      writer_(&writer),
      queue_bytes_(queue_bytes),
      transcriber_(plan, std::move(stages)),
      thread_([this] { work(); }) {}

Pipeline::~Pipeline() { stop(); }

void Pipeline::stop() {
  queue_.close();
  if (thread_.joinable()) thread_.join();
}

void Pipeline::submit(Batch batch) {
  const std::size_t queued = queue_.bytes();
  if (queued >= queue_bytes_) shed_load(batch, queued <= 2 * queue_bytes_);
  queue_.push(std::move(batch));
}

/// Maps and names are kept longest, since every later sample needs them.
void Pipeline::shed_load(Batch& batch, bool keep_side_records) {
  const RecordLayout layout(plan_->tracker.attr);
  ByteBuffer kept;
  std::uint64_t dropped = 0;
  Nanos first = kEndOfTime;
  for_each_record(batch.records, [&](Record record) {
    if (record.type() == PERF_RECORD_LOST || (keep_side_records && !record.is_sample())) {
      append(kept, record.bytes());
      return;
    }
    ++dropped;
    first = std::min(first, layout.time(record));
  });
  if (dropped > 0) {
    encode_record(plan_->tracker.attr, LostRecord{.count = dropped}, SampleId{.time = first}, kept);
  }
  shed_ += dropped;
  batch.records = std::move(kept);
  for (AuxChunk& chunk : batch.aux) {
    chunk.bytes = ByteBuffer();
    chunk.ends_in_gap = true;
  }
}

void Pipeline::work() {
  try {
    ByteBuffer records;
    while (std::optional<Batch> batch = queue_.pop()) {
      transcriber_.add(std::move(*batch), records);
      write(records);
    }
    transcriber_.finish(records);
    write(records);
  } catch (...) {
    failure_ = std::current_exception();
    const std::lock_guard lock(status_mutex_);
    status_.failed = true;
  }
}

void Pipeline::write(ByteBuffer& records) {
  if (records.empty()) return;
  writer_->write(records);
  writer_->end_round();
  writer_->flush();
  records.clear();
  const std::lock_guard lock(status_mutex_);
  status_ = {.tally = transcriber_.tally(), .bytes = writer_->bytes_written()};
}

Pipeline::Status Pipeline::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

Tally Pipeline::finish(std::uint64_t kernel_lost) {
  stop();
  if (failure_) std::rethrow_exception(failure_);
  const std::uint64_t announced = transcriber_.tally().lost;
  if (kernel_lost + shed_ > announced) {
    ByteBuffer records;
    transcriber_.add_loss(kernel_lost + shed_ - announced, records);
    write(records);
  }
  return transcriber_.tally();
}

}  // namespace pmuprof
