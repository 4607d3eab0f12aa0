#include "core/rewrite/early_samples.hpp"

#include <utility>

namespace pmuprof {

// A group's running totals must stay in their order.
EarlySamples::EarlySamples(const RecordPlan& plan)
    : layout_(plan.tracker.attr),
      is_waiting_(plan.has_default_events && !plan.wall && !plan.info.has_field(PERF_SAMPLE_READ)) {
}

void EarlySamples::release(Nanos time, ByteBuffer& out) {
  if (!std::exchange(is_waiting_, false)) return;
  std::size_t at = 0;
  for_each_record(held_, [&](Record record) {
    layout_.set_sample_time(std::span(held_).subspan(at, record.size()), time);
    at += record.size();
  });
  append(out, std::exchange(held_, {}));
}

bool EarlySamples::must_precede(Record next, Nanos time) const {
  constexpr Nanos kLongestWait = 10 * kMillisecond;
  const std::optional<Record> first = Record::first_of(held_);
  if (!first) return false;
  // After an exec or an exit, a reader no longer has the maps that the samples need.
  return next.type() == PERF_RECORD_COMM || next.type() == PERF_RECORD_EXIT ||
         time > layout_.time(*first) + kLongestWait;
}

}  // namespace pmuprof
