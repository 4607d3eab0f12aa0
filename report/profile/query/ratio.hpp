#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/profile/query/measure.hpp"

namespace pmuprof {

/// One measure over another, such as instructions per cycle.
struct Ratio {
  std::string name;  ///< "IPC", "cache miss%", "branch MPKI".
  Measure numerator;
  Measure denominator;
  double factor = 1;

  /// Nothing if too few samples stand behind it.
  [[nodiscard]] std::optional<double> of(std::span<const EventTally> tallies) const;
};

/// The ratios whose inputs are among `measures`, counted at the same privilege levels.
std::vector<Ratio> ratios_of(const Profile& profile, std::span<const Measure> measures);

}  // namespace pmuprof
