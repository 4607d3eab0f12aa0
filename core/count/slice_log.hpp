#pragma once

#include <span>
#include <vector>

#include "core/count/reading.hpp"

namespace pmuprof {

/// What each row counted from one read to the next, which shows how its rate varied. It stays
/// bounded by joining neighbours whenever it is full.
class SliceLog {
 public:
  static constexpr std::size_t kMostSlices = 2048;

  explicit SliceLog(std::size_t rows) : rows_(rows) {}

  void add(const Readings& slice);
  [[nodiscard]] std::span<const Reading> of(std::size_t row) const { return rows_[row]; }
  /// How many times longer than the first ones the slices have become. Reading less often by this
  /// factor keeps them alike.
  [[nodiscard]] std::uint64_t stretch() const { return stretch_; }

 private:
  std::vector<std::vector<Reading>> rows_;
  std::uint64_t stretch_ = 1;
};

}  // namespace pmuprof
