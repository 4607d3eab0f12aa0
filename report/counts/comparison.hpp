// Whether two commands differ, from their interleaved runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/counts/stat_result.hpp"

namespace pmuprof {

/// The chance that all the intervals of one comparison hold the truth together.
inline constexpr double kComparisonConfidence = 0.99;
/// A change within this share of A, or of one count, is no difference however sure it is: the
/// length of a path or the order of the runs does as much.
inline constexpr double kNegligibleChange = 0.005;

enum class Verdict : std::uint8_t { kNoDifference, kHigher, kLower, kUnknown };

std::string_view verdict_name(Verdict verdict);

struct Bounds {
  double low = 0;
  double high = 0;
};

/// How B differs from A in one quantity.
struct Change {
  std::string name;
  std::string unit;
  /// Means, without the 15% of pairs at either extreme of B less A. Nothing if no run counted it.
  std::optional<double> a;
  std::optional<double> b;
  std::optional<Bounds> difference;  ///< Of B less A. It takes two runs of each.
  std::optional<Bounds> percent;     ///< Of the same over A, unless A may be 0.
  Verdict verdict = Verdict::kUnknown;

  [[nodiscard]] std::optional<double> percent_change() const;
};

/// The elapsed time, then each event. Both count the same events, and their runs pair up in order.
std::vector<Change> compare_runs(const StatResult& a, const StatResult& b);

/// Whether every time is known well enough that a change of 10% in it would not be missed. It looks
/// at widths and not at verdicts, so that running until it holds does not hunt for a difference.
bool is_precise_enough(const std::vector<Change>& changes);

}  // namespace pmuprof
