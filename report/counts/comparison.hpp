// Whether two commands differ, from their interleaved runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/counts/stat_result.hpp"
#include "report/gate/gate.hpp"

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

/// Interleaved runs pair up in order. Those of a baseline were made at another time.
enum class Pairing : std::uint8_t { kPaired, kIndependent };

/// Something that each run has a value of.
struct Quantity {
  enum class Kind : std::uint8_t { kElapsed, kUser, kSystem, kPeakRss, kEvents };

  Kind kind = Kind::kElapsed;
  std::string name = "elapsed";
  std::vector<std::size_t> events;  ///< Summed: a hybrid CPU has a row for each type of core.

  [[nodiscard]] std::vector<double> values_in(const StatResult& result) const;
};

/// `risk` is the chance that the interval misses the truth.
Change compare_in(const Quantity& quantity, const StatResult& a, const StatResult& b,
                  Pairing pairing, double risk);

/// The elapsed time unless it is a simulator's, each event, and the peak RSS if it is known. Both
/// count the same events.
std::vector<Change> compare_runs(const StatResult& a, const StatResult& b,
                                 Pairing pairing = Pairing::kPaired);

/// How two results are compared, and what a gate made of them.
struct Judgement {
  Pairing pairing = Pairing::kPaired;
  std::optional<Gate> gate;
  Change row;            ///< What the gate judged.
  std::string sentence;  ///< Its verdict, or why it has none. Empty without `--fail-above`.
};

/// `compare_runs`, with the gate's own row.
std::vector<Change> judged_changes(const StatResult& a, const StatResult& b,
                                   const Judgement& judgement);

/// Whether every time is known well enough that a change of 10% in it would not be missed. It looks
/// at widths and not at verdicts, so that running until it holds does not hunt for a difference.
bool is_precise_enough(const std::vector<Change>& changes);

}  // namespace pmuprof
