#include "core/stretch/history.hpp"

#include <algorithm>

namespace pmuprof {
namespace {

void take_off(std::uint64_t part, std::uint64_t& whole) { whole -= std::min(whole, part); }

}  // namespace

const RecordedEvent* parse_reading_sample(const RecordingInfo& info, Record record,
                                          Sample& sample) {
  if (!record.is_sample()) return nullptr;
  // Our samples start with their id, which is their event's index and 1.
  const RecordedEvent& event = info.events.at(load<std::uint64_t>(record.body().data()) - 1);
  const bool reads = (event.attr.sample_type & PERF_SAMPLE_READ) != 0;
  return reads && parse_sample(event.attr, record, sample) ? &event : nullptr;
}

void History::apply(const RecordingInfo& info, Bytes records) {
  running_totals.resize(info.events.size());
  Sample sample;
  for_each_record(records, [&](Record record) {
    if (!record.is_sample()) tasks.apply(record);
    if (parse_reading_sample(info, record, sample) == nullptr) return;
    for (std::size_t member = 0; member < sample.read.size(); ++member)
      running_totals.at(raw(sample.read[member].id) - 1) = sample.read[member].value;
  });
}

RecordingTotals totals_since(const RecordingTotals& before, RecordingTotals totals) {
  for (std::size_t i = 0; i < std::min(before.counts.size(), totals.counts.size()); ++i) {
    const FinalCount earlier = before.counts[i].value_or(FinalCount{});
    std::optional<FinalCount>& count = totals.counts[i];
    if (!count) continue;
    const bool always_ran = count->enabled == count->running;
    if (earlier.enabled > 0) count->unseen = 0;  // That estimate is of the whole run.
    take_off(earlier.value, count->value);
    take_off(earlier.enabled, count->enabled);
    take_off(earlier.running, count->running);
    // The two clocks of a running target are read moments apart, which is no multiplexing.
    count->enabled = always_ran ? count->running : std::max(count->enabled, count->running);
  }
  take_off(before.elapsed, totals.elapsed);
  if (totals.cpu_time) take_off(before.cpu_time.value_or(0), *totals.cpu_time);
  if (totals.kernel_time) take_off(before.kernel_time.value_or(0), *totals.kernel_time);
  return totals;
}

}  // namespace pmuprof
