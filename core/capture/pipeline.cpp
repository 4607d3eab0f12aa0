#include "core/capture/pipeline.hpp"

#include <algorithm>

namespace pmuprof {

Pipeline::Pipeline(const RecordPlan& plan, Writer& writer, std::size_t queue_bytes, Stages stages)
    : writer_(&writer),
      shedder_(plan, queue_bytes),
      rewriter_(plan, std::move(stages)),
      thread_([this] { work(); }) {}

Pipeline::~Pipeline() { stop(); }

void Pipeline::stop() {
  queue_.close();
  if (thread_.joinable()) thread_.join();
}

void Pipeline::submit(Batch batch) {
  shedder_.relieve(batch, queue_.bytes());
  queue_.push(std::move(batch));
}

void Pipeline::work() {
  try {
    ByteBuffer records;
    while (queue_.wait()) {
      for (const Batch* const batch : queue_.arrivals()) rewriter_.announce_maps(*batch);
      Batch batch = queue_.pop();
      rewriter_.add(batch, records);
      queue_.recycle(std::move(batch.records));
      write(records);
    }
    rewriter_.finish(records);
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
  status_ = {.tally = rewriter_.tally(), .bytes = writer_->bytes_written()};
}

Pipeline::Status Pipeline::status() const {
  const std::lock_guard lock(status_mutex_);
  return status_;
}

Tally Pipeline::finish(std::uint64_t kernel_lost, std::uint64_t skipped_ticks) {
  stop();
  if (failure_) std::rethrow_exception(failure_);
  const std::uint64_t announced = rewriter_.tally().lost;
  const std::uint64_t skipped = std::max(skipped_ticks, rewriter_.tally().skipped_ticks);
  const std::uint64_t lost = kernel_lost - std::min(kernel_lost, skipped) + shedder_.dropped();
  if (lost > announced) {
    ByteBuffer records;
    rewriter_.add_loss(lost - announced, records);
    write(records);
  }
  Tally tally = rewriter_.tally();
  tally.skipped_ticks = skipped;
  return tally;
}

}  // namespace pmuprof
