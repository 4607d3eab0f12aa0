// The verdict of `--fail-above`, for `stat` and `diff` alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "report/text/json.hpp"

namespace pmuprof {

struct Gate {
  enum class Outcome : std::uint8_t { kPass, kTooNoisy, kFail };

  std::string metric;  ///< What was compared, as the user would name it.
  double limit = 0;    ///< These are in percent, and more is worse.
  std::optional<double> change;
  std::optional<double> low;  ///< The interval of the change; nothing where it has no bound.
  std::optional<double> high;

  /// It fails if all the interval is above the limit, and passes if none is.
  [[nodiscard]] Outcome outcome() const;
  [[nodiscard]] int exit_status() const;
  /// One line. `cure` says how to get a narrower interval.
  [[nodiscard]] std::string sentence(std::string_view cure) const;
  [[nodiscard]] Json json() const;
};

/// "5", "5%" or "2.5". Throws UsageError.
double parse_gate_limit(std::string_view text);

}  // namespace pmuprof
