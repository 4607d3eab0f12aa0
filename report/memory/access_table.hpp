#pragma once

#include <cstdint>
#include <vector>

#include "core/base/interner.hpp"
#include "report/memory/access_keys.hpp"
#include "report/memory/access_tally.hpp"

namespace pmuprof {

struct AccessRow {
  AccessPlace place;  ///< That of its first access.
  AccessTally tally;
  bool several_threads = false;
  bool several_data = false;  ///< Such as two variables in one cache line.
};

/// Accesses summed by some keys, in bounded memory: there may be as many cache lines as samples.
/// When it is full, the lighter half of its rows is folded into a rest.
class AccessTable {
 public:
  static constexpr std::size_t kUsualBytes = std::size_t{48} << 20U;

  explicit AccessTable(AccessKeys keys, std::size_t most_bytes = kUsualBytes)
      : keys_(std::move(keys)), most_bytes_(most_bytes) {}

  void add(const AccessPlace& place, const MemoryAccess& access);
  /// Puts the heaviest first. Nothing may be added afterwards.
  void finish(AccessWeight weight);

  [[nodiscard]] const AccessKeys& keys() const { return keys_; }
  [[nodiscard]] const std::vector<AccessRow>& rows() const { return rows_; }
  /// What is in no row.
  [[nodiscard]] const AccessTally& rest() const { return rest_; }
  /// The most weight that any one row may have lost to the rest.
  [[nodiscard]] double most_missing(AccessWeight weight) const {
    return weight == AccessWeight::kLatency ? missing_cycles_ : missing_events_;
  }

 private:
  void fold_lighter_half();

  AccessKeys keys_;
  std::size_t most_bytes_;
  std::size_t bytes_ = 0;
  Interner<AccessPlace, std::uint32_t> index_;
  std::vector<AccessRow> rows_;
  AccessTally rest_;
  double missing_cycles_ = 0;
  double missing_events_ = 0;
};

}  // namespace pmuprof
