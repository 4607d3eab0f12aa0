// What a view can weigh by: time, one event, or one event summed over a hybrid CPU's core types.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/profile/profile.hpp"

namespace pmuprof {

/// A weighted sum of events, scaled for multiplexing.
struct Measure {
  struct Term {
    std::size_t event = 0;
    double factor = 1;

    bool operator==(const Term&) const = default;
  };

  std::string name;  ///< What `--weight` finds it by.
  std::vector<Term> terms;
  bool is_time = false;
  bool never_ran = false;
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
};

/// Time first, if the file has a timer, and then each other event that is no dummy.
std::vector<Measure> measures_of(const Profile& profile);

/// The measure that `--weight` names. If `typed` is empty it is time, or else the first event that
/// has samples. Throws if nothing matches, or several things do.
Measure choose_measure(const Profile& profile, std::string_view typed);

}  // namespace pmuprof
