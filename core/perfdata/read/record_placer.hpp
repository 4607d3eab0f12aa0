#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/perfdata/info/event_index.hpp"
#include "core/perfdata/read/record_stream.hpp"
#include "core/perfdata/records/sample_id.hpp"
#include "core/perfdata/records/time_order.hpp"

namespace pmuprof {

/// Finds the event and the time of each of the kernel's records.
class RecordPlacer {
 public:
  /// There is at least one event. They and their index must outlive it.
  RecordPlacer(std::span<const RecordedEvent> events, const EventIndex& index, ByteOrder order)
      : events_(events), index_(&index), order_(order) {
    for (const RecordedEvent& event : events) layouts_.emplace_back(event.attr);
  }

  /// The record in the host's order, valid until the next call and tagged with its event. Nothing
  /// for a sample of no known event.
  [[gnu::always_inline]] std::optional<TimedRecord> place(Record record) {
    std::size_t event = event_of(record);
    if (event == kNoEvent && record.is_sample()) return std::nullopt;
    if (event == kNoEvent) event = 0;
    if (order_ == ByteOrder::kBig) record = swap(record, event);
    const Nanos time = layouts_[event].time(record);
    return TimedRecord{.time = time == kEndOfTime ? 0 : time,
                       .record = record,
                       .tag = static_cast<std::uint32_t>(event)};
  }

  /// Without times on the other records, the file's order is the only one that keeps them in step.
  [[nodiscard]] bool is_sortable(const TimedRecord& placed) const {
    return placed.time != 0 && events_[placed.tag].attr.sample_id_all != 0;
  }

 private:
  static constexpr std::size_t kNoEvent = SIZE_MAX;

  [[gnu::noinline]] Record swap(Record record, std::size_t event) {
    swapped_.assign(record.bytes().begin(), record.bytes().end());
    swap_kernel_record(events_[event].attr, swapped_);
    return Record(swapped_);
  }

  [[gnu::always_inline]] std::size_t event_of(Record record) {
    if (layouts_.size() == 1) return 0;
    const EventId id = layouts_.front().id(record);
    if (id != last_id_) {
      last_id_ = id;
      last_event_ = index_->find(from_order(order_, id)).value_or(kNoEvent);
    }
    return last_event_;
  }

  std::span<const RecordedEvent> events_;
  const EventIndex* index_;
  ByteOrder order_;
  std::vector<RecordLayout> layouts_;
  EventId last_id_{};
  std::size_t last_event_ = kNoEvent;
  ByteBuffer swapped_;
};

}  // namespace pmuprof
