#include "core/rewrite/pipeline.hpp"

#include <malloc.h>

#include <algorithm>

#include "core/sys/relay.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kWritingThreads = 16;
constexpr std::size_t kBacklogBytes = std::size_t{8} << 20;
/// How much of a backlog is released in one step.
constexpr Nanos kStepTime = 50 * kMillisecond;

constexpr std::size_t kWakeBytes = std::size_t{2} << 20;

constexpr Nanos kTrimInterval = 3 * kSecond;

/// Gives back what a burst took, which a long recording would otherwise hold to its end.
void trim_memory(BatchQueue& queue, std::size_t batch_bytes) {
  queue.free_spares_above(8 * batch_bytes);
  malloc_trim(0);
}

}  // namespace

Pipeline::Pipeline(const RecordPlan& plan, const StageChain& stages, RecordSink& sink,
                   std::size_t queue_bytes, const SystemFiles* files)
    : stages_(stages),
      sink_(&sink),
      shedder_(plan, queue_bytes),
      rewriter_(plan, stages, files),
      thread_([this] { work(); }) {}

Pipeline::~Pipeline() { stop(); }

void Pipeline::stop() {
  queue_.close();
  if (thread_.joinable()) thread_.join();
}

void Pipeline::submit(Batch batch) {
  const Nanos previous = std::exchange(submitted_until_, batch.started_at);
  if (batch.set_aside.empty()) {
    enqueue(std::move(batch));
    return;
  }
  // A late pass holds more than a thread can work through in one turn on a crowded CPU.
  for (ByteBuffer& piece : std::exchange(batch.set_aside, {})) {
    enqueue(
        {.opened = std::exchange(batch.opened, {}), .records = std::move(piece), .is_part = true});
  }
  batch.is_part = true;
  enqueue(std::move(batch));
  for (Nanos time = previous + kStepTime; previous > 0 && time < submitted_until_;
       time += kStepTime)
    enqueue({.started_at = time});
  enqueue({.started_at = submitted_until_});
}

void Pipeline::enqueue(Batch batch) {
  shedder_.relieve(batch, queue_.bytes());
  for_each_record(batch.records,
                  [&](Record record) { batch.has_maps |= record.type() == PERF_RECORD_MMAP2; });
  // A wake-up costs more than the work on a small batch, whose records have to wait anyway.
  const bool is_urgent = batch.has_maps || batch.is_part || !batch.aux.empty() ||
                         !batch.cuts.empty() || batch.started_at >= next_wake_;
  const Nanos now = batch.started_at;
  queue_.push(std::move(batch));
  if (!is_urgent && queue_.bytes() < kWakeBytes) return;
  next_wake_ = now + kStepTime;
  queue_.wake();
}

void Pipeline::work() {
  try {
    rewriter_.on_cut([this](const Cut& cut, ByteBuffer& before) {
      write(before);
      sink_->cut(cut);
    });
    ByteBuffer records;
    Nanos next_trim = 0;
    run_in_relay(kWritingThreads, [&] {
      if (!queue_.wait()) return StepResult::kDone;
      for (const Batch* const batch : queue_.arrivals()) {
        if (batch->has_maps) stages_.on_early_mmaps(batch->records);
      }
      Batch batch = queue_.pop();
      const std::size_t batch_bytes = batch.records.size();
      rewriter_.add(batch, records);
      queue_.recycle(std::move(batch.records));
      for (ByteBuffer spare; !(spare = rewriter_.take_spare()).empty();)
        queue_.recycle(std::move(spare));
      write(records);
      if (batch.started_at > next_trim && queue_.bytes() == 0) {
        if (std::exchange(next_trim, batch.started_at + kTrimInterval) != 0)
          trim_memory(queue_, batch_bytes);
      }
      return queue_.bytes() > kBacklogBytes ? StepResult::kBehind : StepResult::kOnTime;
    });
    rewriter_.finish(records);
    write(records);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    failure_ = std::current_exception();
  }
}

void Pipeline::write(ByteBuffer& records) {
  if (records.empty()) return;
  sink_->write(records);
  sink_->end_round();
  sink_->flush();
  records.clear();
  const std::lock_guard lock(mutex_);
  progress_ = {
      .tally = rewriter_.tally(), .bytes = sink_->bytes_written(), .stretches = sink_->stretches()};
}

RecordProgress Pipeline::progress() const {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return progress_;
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
