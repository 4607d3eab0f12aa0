#include "report/weights/gap_log.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/base/interner.hpp"
#include "core/perfdata/info/timer_ticks.hpp"

namespace pmuprof {
namespace {

constexpr std::size_t kMostGaps = std::size_t{1} << 19;
/// A tick is read this much after it was due, at most, so one that seems just past may be pending.
constexpr Nanos kTickLatency = 30 * kMicrosecond;

std::uint64_t amount_of(const SampleAmounts& amounts, std::size_t event) {
  const auto found = std::ranges::find(amounts.amounts, event, &Amount::event);
  return found == amounts.amounts.end() ? 0 : found->value;
}

/// The group's clock stands still while its thread sleeps or its counters are off the PMU.
bool ran_without_a_break(Nanos wall, Nanos clock) {
  constexpr double kSlack = 8 * kMicrosecond;
  return std::abs(static_cast<double>(wall) - static_cast<double>(clock)) <= kSlack;
}

}  // namespace

GapLog::GapLog(const RecordingInfo& info, std::size_t leader) : leader_(leader) {
  for (std::size_t event = leader + 1; event < info.events.size(); ++event) {
    if (info.events[event].leader == leader) counters_.push_back(event);
  }
  if (!info.plan) return;
  span_ = info.plan->counter_span;
  if (leader < info.plan->timer_periods.size()) periods_ = info.plan->timer_periods[leader];
  std::erase(periods_, 0);
}

GapLog::Stream& GapLog::stream_of(const Sample& sample, const SampleAmounts& amounts) {
  std::pair<Tid, std::int64_t> key{kNoTid, amounts.stream};
  if (span_) {
    key = {*span_ == CounterSpan::kCpu ? kNoTid : sample.tid,
           raw(*span_ == CounterSpan::kThread ? kAnyCpu : sample.cpu)};
  }
  Stream& stream = streams_[key];
  if (!span_ && amounts.starts_stream) stream = {};
  stream.last_ticks.resize(periods_.size());
  return stream;
}

void GapLog::note_loss(Cpu cpu) {
  // Only our own files say whether a stream keeps to one CPU.
  const bool is_local = cpu != kAnyCpu && span_ && *span_ != CounterSpan::kThread;
  ++(is_local ? cpu_losses_[cpu] : losses_);
}

std::uint64_t GapLog::losses_on(Cpu cpu) const {
  const auto local = cpu_losses_.find(cpu);
  return losses_ + (local != cpu_losses_.end() ? local->second : 0);
}

void GapLog::end_thread(Tid tid) {
  if (tid == kNoTid) return;
  using Limits = std::numeric_limits<std::int64_t>;
  streams_.erase(streams_.lower_bound({tid, Limits::min()}),
                 streams_.upper_bound({tid, Limits::max()}));
}

bool GapLog::add(CellId cell, const Sample& sample, const SampleAmounts& amounts) {
  const Nanos length = amount_of(amounts, leader_);
  const std::size_t ticked = ticks_in(sample.period, periods_).timer;
  Stream& stream = stream_of(sample, amounts);
  const std::uint64_t losses = losses_on(sample.cpu);
  bool is_whole = false;
  if (stream.clock == 0) {
    // A first delta of several periods may be that of a thread whose first samples were lost.
    is_whole = losses == 0 || length <= 2 * sample.period;
  } else if (stream.losses == losses) {
    is_whole = true;
    if (stream.tid != sample.tid) {
      follows_threads_ = false;
    } else if (ran_without_a_break(sample.time - stream.time, length)) {
      Gap gap{.from = stream.cell, .to = cell, .length = static_cast<float>(length)};
      if (has_windows()) note_expected_tick(stream, ticked, gap);
      keep(gap, amounts);
    }
  }
  stream.cell = cell;
  stream.tid = sample.tid;
  stream.time = sample.time;
  stream.clock += length;
  stream.losses = losses;
  if (ticked < periods_.size()) stream.last_ticks[ticked] = stream.clock;
  return is_whole;
}

void GapLog::note_expected_tick(const Stream& stream, std::size_t ticked, Gap& gap) const {
  double soonest = std::numeric_limits<double>::max();
  std::size_t due = 0;
  for (std::size_t timer = 0; timer < periods_.size(); ++timer) {
    const Nanos period = periods_[timer];
    const Nanos since = stream.clock - stream.last_ticks[timer];
    const Nanos latency = std::min(kTickLatency, period / 4);
    const Nanos ticks = 1 + ((since - std::min(since, latency)) / period);
    const double wait = static_cast<double>(ticks * period) - static_cast<double>(since);
    if (wait < soonest) {
      soonest = wait;
      due = timer;
    }
  }
  gap.expected = static_cast<float>(soonest);
  const double late = gap.length - soonest;
  gap.skipped_tick = late > (ticked == due ? static_cast<double>(periods_[due]) / 2 : kTickLatency);
}

void GapLog::keep(const Gap& gap, const SampleAmounts& amounts) {
  for (unsigned i = 0; i < halvings_; ++i) {
    if (flip_coin()) return;
  }
  gaps_.push_back(gap);
  for (const std::size_t counter : counters_) {
    deltas_.push_back(static_cast<float>(amount_of(amounts, counter)));
  }
  if (gaps_.size() == kMostGaps) halve();
}

void GapLog::halve() {
  const std::size_t width = counters_.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < gaps_.size(); ++i) {
    if (flip_coin()) continue;
    gaps_[kept] = gaps_[i];
    for (std::size_t counter = 0; counter < width; ++counter) {
      deltas_[(kept * width) + counter] = deltas_[(i * width) + counter];
    }
    ++kept;
  }
  gaps_.resize(kept);
  deltas_.resize(kept * width);
  ++halvings_;
}

/// The same in every run, so that a file always gives the same report.
bool GapLog::flip_coin() { return (mix_hash(mix_hash(0, ++coin_flips_), 0) & 1U) != 0; }

}  // namespace pmuprof
