#include "core/perfdata/read/amounts.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace pmuprof {
namespace {

/// A counter that went back was reset or misread. It yields nothing, not a number near 2^64.
std::uint64_t advance_counter(std::uint64_t& last, std::uint64_t now) {
  const std::uint64_t before = std::exchange(last, now);
  return now > before ? now - before : 0;
}

}  // namespace

AmountTracker::AmountTracker(std::span<const RecordedEvent> events) : index_(events) {
  for (const RecordedEvent& event : events) {
    counts_by_thread_.push_back(event.attr.inherit != 0 &&
                                (event.attr.sample_type & PERF_SAMPLE_TID) != 0);
  }
}

const SampleAmounts& AmountTracker::take_deltas(std::size_t event, const Sample& sample) {
  amounts_.clear();
  result_ = {};
  Counters& counters = counts_by_thread_[event] ? by_thread_[sample.tid] : shared_;
  const bool has_ids = (sample.read.format() & PERF_FORMAT_ID) != 0;
  // Values without ids cannot be told apart, so only the first is used.
  const std::size_t members = has_ids ? sample.read.size() : 1;
  for (std::size_t member = 0; member < members; ++member) {
    const ReadValue read = sample.read[member];
    const auto [entry, is_new] = counters.try_emplace(has_ids ? read.id : sample.id);
    Counter& counter = entry->second;
    if (is_new) counter.event = has_ids ? index_.find(read.id) : event;
    if (member == 0) advance_stream(counter, sample.read);
    // In a counter's 48 bits, a step back looks like a huge one forward.
    constexpr std::uint64_t kLongestStep = std::uint64_t{1} << 47U;
    const bool went_back =
        read.value < counter.value || (!is_new && read.value - counter.value > kLongestStep);
    if (went_back) ++backward_steps_;
    const std::uint64_t delta = advance_counter(counter.value, read.value);
    if (went_back) continue;
    if (delta != 0 && counter.event) amounts_.push_back({.event = *counter.event, .value = delta});
  }
  result_.amounts = amounts_;
  return result_;
}

void AmountTracker::advance_stream(Counter& leader, const ReadBlock& read) {
  if (!leader.stream) {
    if (free_streams_.empty()) free_streams_.push_back(stream_count_++);
    leader.stream = free_streams_.back();
    free_streams_.pop_back();
    result_.starts_stream = true;
  }
  result_.has_deltas = true;
  result_.stream = *leader.stream;
  result_.enabled = advance_counter(leader.enabled, read.enabled());
  result_.running = advance_counter(leader.running, read.running());
}

Warnings AmountTracker::warnings() const {
  if (backward_steps_ == 0) return {};
  return {{WarningCode::kCounterWentBack, "a counter ran backwards " +
                                              count_of(backward_steps_, "time") +
                                              "; those readings count as 0, so totals may be off"}};
}

void AmountTracker::end_thread(Tid tid) {
  const auto thread = by_thread_.find(tid);
  if (thread == by_thread_.end()) return;
  for (const auto& [id, counter] : thread->second) {
    if (counter.stream) free_streams_.push_back(*counter.stream);
  }
  by_thread_.erase(thread);
}

}  // namespace pmuprof
