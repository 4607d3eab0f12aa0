#include "report/memory/access_table.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

/// Its place in the row and in the index, and the allocator's share.
constexpr std::size_t kRowBytesBesideTally = 2 * sizeof(AccessPlace) + 64;

std::pair<double, double> weights_of_row(const AccessRow& row) {
  return {row.tally.weight(AccessWeight::kLatency).weight,
          row.tally.weight(AccessWeight::kEvents).weight};
}

}  // namespace

void AccessTable::add(const AccessPlace& place, const MemoryAccess& access) {
  const auto [number, is_new] = index_.intern(keep_keys(place, keys_));
  if (is_new) {
    rows_.push_back({.place = place});
    bytes_ += kRowBytesBesideTally + rows_.back().tally.footprint();
  }
  AccessRow& row = rows_[number];
  row.several_threads = row.several_threads || place.tid != row.place.tid;
  row.several_data = row.several_data || place.data != row.place.data;
  bytes_ -= row.tally.footprint();
  row.tally.add(access);
  bytes_ += row.tally.footprint();
  if (bytes_ > most_bytes_) fold_lighter_half();
}

void AccessTable::fold_lighter_half() {
  const auto half = rows_.begin() + std::ssize(rows_) / 2;
  std::ranges::nth_element(rows_, half, std::greater<>(), weights_of_row);
  missing_cycles_ += weights_of_row(*half).first;
  missing_events_ += weights_of_row(*half).second;
  for (auto row = half; row != rows_.end(); ++row) rest_.add(row->tally);
  rows_.erase(half, rows_.end());

  index_ = {};
  bytes_ = 0;
  for (const AccessRow& row : rows_) {
    index_.intern(keep_keys(row.place, keys_));
    bytes_ += kRowBytesBesideTally + row.tally.footprint();
  }
}

void AccessTable::finish(AccessWeight weight) {
  index_ = {};
  std::ranges::stable_sort(rows_, std::greater<>(), [weight](const AccessRow& row) {
    return std::pair(row.tally.weight(weight).weight, row.tally.samples());
  });
}

}  // namespace pmuprof
