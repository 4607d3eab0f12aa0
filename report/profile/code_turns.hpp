#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/process/module.hpp"

namespace pmuprof {

/// When generated code took the place of other code, at the addresses that were sampled.
class CodeTurns {
 public:
  /// `times` are in order.
  void add(Location location, const std::vector<Nanos>& times) {
    if (times.empty()) return;
    by_place_[{location.module, location.offset}] = times;
    for (const Nanos time : times) {
      const auto at = std::ranges::lower_bound(all_, time);
      if (at == all_.end() || *at != time) all_.insert(at, time);
    }
  }

  [[nodiscard]] bool empty() const { return all_.empty(); }
  /// The last change anywhere, up to `time`; 0 if there was none.
  [[nodiscard]] Nanos latest(Nanos time) const { return latest_in(all_, time); }
  /// The same for one place.
  [[nodiscard]] Nanos latest(Location location, Nanos time) const {
    const auto found = by_place_.find({location.module, location.offset});
    return found != by_place_.end() ? latest_in(found->second, time) : 0;
  }

 private:
  static Nanos latest_in(const std::vector<Nanos>& times, Nanos time) {
    const auto later = std::ranges::upper_bound(times, time);
    return later != times.begin() ? *std::prev(later) : 0;
  }

  std::map<std::pair<ModuleId, FileOffset>, std::vector<Nanos>> by_place_;
  std::vector<Nanos> all_;
};

}  // namespace pmuprof
