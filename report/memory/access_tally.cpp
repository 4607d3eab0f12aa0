#include "report/memory/access_tally.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace pmuprof {
namespace {

/// Keeps the number of distinct values small, whatever a file holds.
std::uint32_t rounded_latency(std::uint32_t cycles) {
  constexpr std::uint32_t kFirstRounded = 4096;
  constexpr unsigned kBitsKept = 8;
  if (cycles < kFirstRounded) return cycles;
  const unsigned dropped = static_cast<unsigned>(std::bit_width(cycles)) - kBitsKept;
  return cycles >> dropped << dropped;
}

}  // namespace

void Latencies::add(std::uint32_t cycles) {
  count_in(rounded_latency(cycles), 1);
  sum_ += cycles;
  most_ = std::max(most_, cycles);
}

void Latencies::add(const Latencies& other) {
  for (const auto& [cycles, times] : other.counts_) count_in(cycles, times);
  sum_ += other.sum_;
  most_ = std::max(most_, other.most_);
}

void Latencies::count_in(std::uint32_t cycles, std::uint64_t times) {
  auto place = std::ranges::lower_bound(counts_, cycles, {}, &decltype(counts_)::value_type::first);
  if (place == counts_.end() || place->first != cycles) place = counts_.emplace(place, cycles, 0);
  place->second += times;
  count_ += times;
}

std::optional<double> Latencies::mean() const {
  if (count_ == 0) return std::nullopt;
  return static_cast<double>(sum_) / static_cast<double>(count_);
}

std::optional<std::uint32_t> Latencies::most() const {
  return count_ == 0 ? std::nullopt : std::optional(most_);
}

std::optional<std::uint32_t> Latencies::percentile(unsigned percent) const {
  std::uint64_t seen = 0;
  for (const auto& [cycles, times] : counts_) {
    seen += times;
    if (seen * 100 >= count_ * percent) return cycles;
  }
  return std::nullopt;
}

Latencies::Histogram Latencies::histogram() const {
  Histogram buckets{};
  for (const auto& [cycles, times] : counts_) {
    buckets.at(static_cast<std::size_t>(std::bit_width(cycles | 1U)) - 1) += times;
  }
  return buckets;
}

void AccessTally::add(const MemoryAccess& access) {
  cycles_.add_sample(access.latency);
  periods_.add_sample(static_cast<double>(access.period));
  if (access.latency != 0) latencies_.add(access.latency);
  count_in(access.outcome, 1);
}

void AccessTally::add(const AccessTally& other) {
  cycles_ += other.cycles_;
  periods_ += other.periods_;
  latencies_.add(other.latencies_);
  for (const auto& [outcome, times] : other.outcomes_) count_in(outcome, times);
}

void AccessTally::count_in(MemoryOutcome outcome, std::uint64_t times) {
  auto place = std::ranges::find(outcomes_, outcome, &decltype(outcomes_)::value_type::first);
  if (place == outcomes_.end()) place = outcomes_.emplace(place, outcome, 0);
  place->second += times;
}

template <typename Field>
std::vector<std::pair<Field, std::uint64_t>> AccessTally::by(Field MemoryOutcome::* field) const {
  std::map<Field, std::uint64_t> sums;
  for (const auto& [outcome, times] : outcomes_) sums[outcome.*field] += times;
  std::vector<std::pair<Field, std::uint64_t>> counts(sums.begin(), sums.end());
  std::ranges::sort(counts, [](const auto& a, const auto& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  });
  return counts;
}

template std::vector<std::pair<MemoryOperation, std::uint64_t>> AccessTally::by(
    MemoryOperation MemoryOutcome::*) const;
template std::vector<std::pair<MemoryLevel, std::uint64_t>> AccessTally::by(
    MemoryLevel MemoryOutcome::*) const;
template std::vector<std::pair<TlbOutcome, std::uint64_t>> AccessTally::by(
    TlbOutcome MemoryOutcome::*) const;
template std::vector<std::pair<SnoopOutcome, std::uint64_t>> AccessTally::by(
    SnoopOutcome MemoryOutcome::*) const;

std::size_t AccessTally::footprint() const {
  constexpr std::size_t kBytesOfAnEntry = 24;
  return sizeof *this + (latencies_.distinct() + outcomes_.size()) * kBytesOfAnEntry;
}

}  // namespace pmuprof
