// What is known about a set of accesses: how long they took, and how they ended.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/hwtrace/memory_access.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// Latencies in cycles. Ranks are exact up to 4095 cycles, and within 1% beyond.
class Latencies {
 public:
  /// Bucket `i` holds from 2^i to 2^(i+1) - 1 cycles.
  using Histogram = std::array<std::uint64_t, 32>;

  void add(std::uint32_t cycles);
  void add(const Latencies& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint64_t sum() const { return sum_; }
  /// These three give nothing for an empty set.
  [[nodiscard]] std::optional<double> mean() const;
  [[nodiscard]] std::optional<std::uint32_t> most() const;
  /// The least latency that `percent` of them do not exceed.
  [[nodiscard]] std::optional<std::uint32_t> percentile(unsigned percent) const;
  [[nodiscard]] Histogram histogram() const;
  [[nodiscard]] std::size_t distinct() const { return counts_.size(); }

 private:
  void count_in(std::uint32_t cycles, std::uint64_t times);

  std::vector<std::pair<std::uint32_t, std::uint64_t>> counts_;  ///< Sorted.
  std::uint64_t count_ = 0;
  std::uint64_t sum_ = 0;
  std::uint32_t most_ = 0;
};

/// What ranks rows.
enum class AccessWeight : std::uint8_t { kLatency, kEvents };

class AccessTally {
 public:
  void add(const MemoryAccess& access);
  void add(const AccessTally& other);

  [[nodiscard]] std::uint64_t samples() const { return periods_.samples; }
  /// Of the samples that have one.
  [[nodiscard]] const Latencies& latencies() const { return latencies_; }
  [[nodiscard]] const EventTally& weight(AccessWeight kind) const {
    return kind == AccessWeight::kLatency ? cycles_ : periods_;
  }

  /// The samples by one field of their outcome, the commonest first.
  template <typename Field>
  [[nodiscard]] std::vector<std::pair<Field, std::uint64_t>> by(Field MemoryOutcome::* field) const;

  /// About how much memory it takes.
  [[nodiscard]] std::size_t footprint() const;

 private:
  void count_in(MemoryOutcome outcome, std::uint64_t times);

  EventTally cycles_;
  EventTally periods_;
  Latencies latencies_;
  std::vector<std::pair<MemoryOutcome, std::uint64_t>> outcomes_;
};

}  // namespace pmuprof
