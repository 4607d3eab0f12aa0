#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "core/process/module.hpp"

namespace pmuprof {

/// When generated code took the place of other code, at the addresses that were sampled.
class JitGenerations {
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
  [[nodiscard]] Nanos latest(Nanos time) const {
    const std::uint32_t count = count_until(all_, time);
    return count > 0 ? all_[count - 1] : 0;
  }
  /// How many changes one place has had up to `time`.
  [[nodiscard]] std::uint32_t turn_at(Location location, Nanos time) const {
    const auto found = by_place_.find({location.module, location.offset});
    return found != by_place_.end() ? count_until(found->second, time) : 0;
  }
  /// When such a turn began; 0 for turn 0.
  [[nodiscard]] Nanos start_of(Location location, std::uint32_t turn) const {
    return turn > 0 ? by_place_.at({location.module, location.offset})[turn - 1] : 0;
  }

 private:
  static std::uint32_t count_until(const std::vector<Nanos>& times, Nanos time) {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(times, time) - times.begin());
  }

  std::map<std::pair<ModuleId, FileOffset>, std::vector<Nanos>> by_place_;
  std::vector<Nanos> all_;
};

}  // namespace pmuprof
