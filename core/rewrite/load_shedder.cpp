#include "core/rewrite/load_shedder.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/perfdata/records/side_records.hpp"
#include "core/perfdata/records/time_order.hpp"

namespace pmuprof {

void LoadShedder::relieve(Batch& batch, std::size_t queued_bytes) {
  for (const Route& route : batch.opened) {
    attrs_[route.id] = &plan_->groups[route.group].events[route.member].attr;
  }
  if (queued_bytes >= queue_bytes_) {
    drop_records(batch, queued_bytes <= 2 * queue_bytes_);
  } else if (queued_bytes >= queue_bytes_ / 2 && plan_->stack_bytes > 0) {
    shorten_stacks(batch);
  }
  for (const EventId id : batch.closed) attrs_.erase(id);
}

void LoadShedder::shorten_stacks(Batch& batch) {
  constexpr std::size_t kShortStackBytes = 2048;
  ByteBuffer kept;
  Sample sample;
  for_each_record(batch.records, [&](Record record) {
    const auto attr = record.is_sample() ? attrs_.find(layout_.id(record)) : attrs_.end();
    if (attr == attrs_.end() || !parse_sample(*attr->second, record, sample)) {
      append(kept, record.bytes());
      return;
    }
    if (sample.user_stack.size() > kShortStackBytes) {
      sample.user_stack = sample.user_stack.first(kShortStackBytes);
      ++shortened_;
    }
    encode_sample(*attr->second, sample, kept);
  });
  batch.records = std::move(kept);
}

void LoadShedder::drop_records(Batch& batch, bool keep_side_records) {
  const std::uint64_t before = dropped();
  ByteBuffer kept;
  Nanos first = kEndOfTime;
  for_each_record(batch.records, [&](Record record) {
    if (record.type() == PERF_RECORD_LOST || (keep_side_records && !record.is_sample())) {
      append(kept, record.bytes());
      return;
    }
    ++(record.is_sample() ? dropped_samples_ : dropped_others_);
    first = std::min(first, layout_.time(record));
  });
  if (dropped() > before) {
    encode_record(plan_->tracker.attr, LostRecord{.count = dropped() - before},
                  SampleId{.time = first}, kept);
  }
  batch.records = std::move(kept);
  for (AuxChunk& chunk : batch.aux) {
    chunk.bytes = ByteBuffer();
    chunk.ends_in_gap = true;
  }
}

Warnings LoadShedder::warnings(const std::string& advice) const {
  std::vector<std::string> parts;
  if (shortened_ > 0) parts.push_back("shortened " + count_of(shortened_, "stack"));
  if (dropped_samples_ > 0) parts.push_back("dropped " + count_of(dropped_samples_, "sample"));
  if (dropped_others_ > 0) parts.push_back("dropped " + count_of(dropped_others_, "other record"));
  if (parts.empty()) return {};
  return {{WarningCode::kFellBehind,
           "the recorder fell behind, and " + join(parts, ", ") + "; " + advice}};
}

}  // namespace pmuprof
