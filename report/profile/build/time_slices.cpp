#include "report/profile/build/time_slices.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {
namespace {

double samples_in_all_events(std::span<const EventTally> tallies) {
  std::uint64_t samples = 0;
  for (const EventTally& tally : tallies) samples += tally.samples;
  return static_cast<double>(samples);
}

}  // namespace

void TimeSlices::add(std::span<const EventRole> roles, CellId cell, Nanos time, std::size_t event,
                     std::span<const Amount> amounts) {
  if (count_ == 0) {
    start_ = time;
    events_ = roles.size();
    tallies_ = TallyTable(events_);
  }
  const Nanos elapsed = time - std::min(time, start_);
  while (elapsed / length_ >= kMostSlices) halve_count();
  const auto slice = static_cast<std::uint32_t>(elapsed / length_);
  count_ = std::max(count_, slice + 1);

  const std::span<EventTally> row = tallies_.row(pieces_.intern({cell, slice}).id);
  // A timer's ticks weigh the same, whatever its counter says.
  const bool is_tick = roles[event] == EventRole::kTimer;
  if (is_tick) row[event].add_sample(1);
  for (const Amount& amount : amounts) {
    if (is_tick && amount.event == event) continue;
    row[amount.event].add_sample(static_cast<double>(amount.value));
  }
}

void TimeSlices::halve_count() {
  const std::vector<Piece> pieces = std::exchange(pieces_, {}).take_keys();
  const TallyTable tallies = std::exchange(tallies_, TallyTable(events_));
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    add_tallies(tallies_.row(pieces_.intern({pieces[i].cell, pieces[i].slice / 2}).id), tallies[i]);
  }
  length_ *= 2;
  count_ = (count_ + 1) / 2;
}

void TimeSlices::finish(const Profile& profile) {
  // A coarser timeline is better than a page too large to open.
  constexpr std::size_t kMostExtraPieces = 400'000;
  constexpr std::uint32_t kFewestSlices = 16;
  while (pieces().size() > profile.cells.size() + kMostExtraPieces && count_ > kFewestSlices) {
    halve_count();
  }

  TallyTable raw_sums(events_);
  for (std::size_t i = 0; i < pieces().size(); ++i) {
    add_tallies(raw_sums.row(raw(pieces()[i].cell)), tallies_[i]);
  }
  for (std::size_t i = 0; i < pieces().size(); ++i) {
    const std::uint32_t cell = raw(pieces()[i].cell);
    const double by_samples =
        samples_in_all_events(tallies_[i]) / std::max(1.0, samples_in_all_events(raw_sums[cell]));
    for (std::size_t event = 0; event < events_; ++event) {
      EventTally& part = tallies_.row(i)[event];
      const EventTally& whole = profile.tallies[cell][event];
      const double raw_sum = raw_sums[cell][event].weight;
      // An estimate may put weight on a cell at whose own samples the counter never moved.
      const double share = raw_sum > 0 ? part.weight / raw_sum : by_samples;
      part = {part.samples, whole.weight * share, whole.squares * share,
              whole.standard_error * share};
    }
  }
}

}  // namespace pmuprof
