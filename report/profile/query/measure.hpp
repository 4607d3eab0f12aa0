// A metric with its amounts in one profile, and how far they can be trusted.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

class Kernel;

/// What a row's ± covers.
enum class ErrorKind : std::uint8_t {
  kInterval,  ///< It is a 95% interval for the truth.
  kNoise,     ///< Only sampling noise: the weights may be biased by more.
};

std::string_view error_kind_name(ErrorKind kind);

/// A weighted sum of a metric's events, scaled for multiplexing.
struct Measure : Metric {
  struct Term {
    std::size_t event = 0;
    double factor = 1;

    bool operator==(const Term&) const = default;
  };

  std::vector<Term> terms;
  bool never_ran = false;
  bool is_smeared = false;  ///< Its weights may be on functions that only ran near its events.
  bool has_gaps = false;    ///< It was not sampled throughout.
  bool is_aliased = false;  ///< Its samples are of the same few places in many brief threads.
  AttributionKind attribution = AttributionKind::kDirect;
  std::optional<double> ratio;  ///< Running over enabled.
  EventTally attributed;        ///< Over all cells.
  double unattributed = 0;

  /// Its value for something that has these tallies, one for each event.
  [[nodiscard]] EventTally of(std::span<const EventTally> tallies) const;
  [[nodiscard]] double total() const { return attributed.weight + unattributed; }
  [[nodiscard]] double percent(double weight) const;
  /// The 95% half-width of the percentage of `part`, in points.
  [[nodiscard]] double error(const EventTally& part) const;
  [[nodiscard]] ErrorKind error_kind() const {
    return is_smeared || has_gaps || is_aliased || evidence == Evidence::kSwitches
               ? ErrorKind::kNoise
               : ErrorKind::kInterval;
  }
  [[nodiscard]] bool is_scaled() const;
};

/// One for each of its metrics.
std::vector<Measure> measures_of(const Profile& profile);

/// The measure that `--weight` names. If `typed` is empty it is time, or else the first event that
/// has samples. Throws if nothing matches, or several things do. The cure suits `machine`.
Measure choose_measure(const Profile& profile, std::string_view typed, Kernel* machine = nullptr);

}  // namespace pmuprof
