#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/sys/control_channel.hpp"

namespace pmuprof {

/// When a recording runs and ends, and where it is cut into stretches.
struct SessionOptions {
  static constexpr std::uint64_t kDefaultFlightBytes = std::uint64_t{32} << 20;

  /// Times since the target's start, at which to resume, pause, resume and so on.
  std::vector<Nanos> toggles;
  std::optional<ControlOptions> control;
  std::optional<Nanos> duration;           ///< Without the pauses.
  std::optional<std::uint64_t> max_bytes;  ///< Of all files; with `overwrites`, of what is kept.

  bool switches = false;  ///< Each stretch is a file, which ends on request or at these limits.
  std::optional<Nanos> switch_time;
  std::optional<std::uint64_t> switch_bytes;
  std::optional<std::uint64_t> max_files;
  bool overwrites = false;  ///< The latest stretches are kept in memory, and written on request.

  [[nodiscard]] bool has_stretches() const { return switches || overwrites; }
  [[nodiscard]] bool may_pause() const { return !toggles.empty() || control.has_value(); }
  [[nodiscard]] std::uint64_t flight_bytes() const {
    return max_bytes.value_or(kDefaultFlightBytes);
  }
};

}  // namespace pmuprof
