// The events of several recordings, matched by name.
#pragma once

#include <string>
#include <vector>

#include "report/profile/query/measure.hpp"

namespace pmuprof {

/// All timers become one event, since a sum of files has one time whatever clocks measured it.
class MergedEvents {
 public:
  /// Where one event of a file goes, and what scales it for that file's multiplexing.
  using Placement = Measure::Term;

  /// Takes the files in the order of their SourceIds. Returns a placement for each event.
  std::vector<Placement> add(const Profile& part);
  [[nodiscard]] std::size_t size() const { return sums_.size(); }

  /// Fills in the events of `merged`, which must have its sources. Their amounts stay unscaled by
  /// the overall share of time on the PMU, as in any profile.
  void finish(Profile& merged) const;

 private:
  struct Sum {
    std::string key;
    RecordedEvent recorded;
    ProfileEvent event;  ///< With its weights scaled.
    std::vector<SourceId> counted_in;
    bool was_scaled = false;
    bool levels_differ = false;
  };

  std::size_t find_or_add(const std::string& key, const Profile& part, std::size_t index);
  void add_event(Sum& sum, const Profile& part, std::size_t index, double factor) const;
  static void note_gaps(const Sum& sum, Profile& merged);

  std::vector<Sum> sums_;
  std::uint32_t files_ = 0;
};

/// "a.data, b.data, c.data and 5 more".
std::string name_sources(const Profile& profile, std::span<const SourceId> sources);

}  // namespace pmuprof
