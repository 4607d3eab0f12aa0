#include "report/top/live_records.hpp"

#include <utility>

#include "core/perfdata/records/file_format.hpp"

namespace pmuprof {
namespace {

Record first_record_in(Bytes records) {
  return Record(records.first(load<perf_event_header>(records.data()).size));
}

}  // namespace

void RecordQueue::begin(const RecordingInfo& info) {
  info_ = info;
  if (copy_ != nullptr) copy_->begin(info);
}

void RecordQueue::publish() {
  if (copy_ != nullptr) copy_->publish();
}

void RecordQueue::end_round() {
  if (copy_ != nullptr) copy_->end_round();
}

void RecordQueue::flush() {
  if (copy_ != nullptr) copy_->flush();
}

void RecordQueue::write(Bytes records) {
  // The reader stands still while its terminal takes no output.
  constexpr std::size_t kMostWaiting = std::size_t{64} << 20;
  if (copy_ != nullptr) copy_->write(records);
  const std::scoped_lock lock(mutex_);
  while (!records.empty()) {
    const Record record = first_record_in(records);
    records = records.subspan(record.bytes().size());
    if (record.is_sample() && waiting_.records.size() > kMostWaiting) {
      ++waiting_.dropped;
    } else if (record.type() < PERF_RECORD_MAX) {
      waiting_.records.insert(waiting_.records.end(), record.bytes().begin(), record.bytes().end());
    }
  }
}

void RecordQueue::finish(const RecordingTotals& totals) {
  if (copy_ != nullptr) copy_->finish(totals);
  const std::scoped_lock lock(mutex_);
  waiting_.totals = totals;
}

RecordQueue::Taken RecordQueue::take() {
  const std::scoped_lock lock(mutex_);
  return {std::exchange(waiting_.records, {}), waiting_.dropped, waiting_.totals};
}

const DecodedRecord* LiveRecords::next() {
  if (std::exchange(is_drained_, false)) {
    taken_ = queue_->take();
    offset_ = 0;
  }
  while (offset_ < taken_.records.size()) {
    const Record record = first_record_in(Bytes(taken_.records).subspan(offset_));
    offset_ += record.bytes().size();
    if (decode(record)) return &item_;
  }
  info_.totals = taken_.totals;
  is_drained_ = true;
  return nullptr;
}

bool LiveRecords::decode(Record record) {
  const std::optional<TimedRecord> placed = placer_.place(record);
  if (!placed) return false;
  item_ = {.record = record, .event = placed->tag, .time = placed->time};
  if (!record.is_sample()) {
    tally_.add_side_record(item_);
    return true;
  }
  if (!parse_sample(info_.events[item_.event].attr, record, item_.sample)) return false;
  tally_.add_sample(item_.sample, info_.plan->timer_periods[item_.event]);
  return true;
}

ReadSummary LiveRecords::summary() const {
  return {tally_.samples, tally_.lost() + taken_.dropped, tally_.throttles};
}

}  // namespace pmuprof
