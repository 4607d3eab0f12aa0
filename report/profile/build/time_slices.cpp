#include "report/profile/build/time_slices.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace pmuprof {
namespace {

double samples_in_all_events(std::span<const EventTally> tallies) {
  std::uint64_t samples = 0;
  for (const EventTally& tally : tallies) samples += tally.samples;
  return static_cast<double>(samples);
}

std::vector<double> sums_by(const std::vector<std::uint32_t>& groups,
                            const std::vector<double>& values, std::size_t count) {
  std::vector<double> sums(count);
  for (std::size_t i = 0; i < values.size(); ++i) sums[groups[i]] += values[i];
  return sums;
}

void scale_to_sums(const std::vector<std::uint32_t>& groups, const std::vector<double>& wanted,
                   std::vector<double>& values) {
  const std::vector<double> sums = sums_by(groups, values, wanted.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (sums[groups[i]] > 0) values[i] *= wanted[groups[i]] / sums[groups[i]];
  }
}

}  // namespace

std::uint32_t TimeSlices::slice_at(Nanos time, std::size_t events) {
  if (count_ == 0) {
    start_ = time;
    events_ = events;
    tallies_ = TallyTable(events_);
  }
  const Nanos elapsed = time - std::min(time, start_);
  while (elapsed / length_ >= kMostSlices) halve_count();
  const auto slice = static_cast<std::uint32_t>(elapsed / length_);
  count_ = std::max(count_, slice + 1);
  return slice;
}

void TimeSlices::add_stretch(std::size_t events, CellId cell, TimeRange stretch, std::size_t event,
                             const EventTally& tally) {
  slice_at(stretch.first, events);
  const std::uint32_t last = slice_at(stretch.last, events);
  Nanos from = stretch.first;
  for (std::uint32_t slice = slice_at(from, events); slice <= last; ++slice) {
    const Nanos to = slice == last ? stretch.last : start_ + ((slice + Nanos{1}) * length_);
    const double share = stretch.last > stretch.first
                             ? static_cast<double>(to - std::exchange(from, to)) /
                                   static_cast<double>(stretch.last - stretch.first)
                             : 1;
    tallies_.row(pieces_.intern({cell, slice}).id)[event] +=
        {slice == last ? tally.samples : 0, tally.weight * share, tally.squares * share};
  }
}

void TimeSlices::add(std::span<const EventRole> roles, CellId cell, Nanos time, std::size_t event,
                     std::span<const Amount> amounts) {
  const std::uint32_t slice = slice_at(time, roles.size());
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

  for (std::size_t event = 0; event < events_; ++event) {
    std::vector<double> moved(pieces().size());
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = tallies_[i][event].weight;
    share_out(profile, event);
    const AttributionKind kind = profile.events[event].attribution;
    if (kind == AttributionKind::kWindow || kind == AttributionKind::kMixed)
      fit_to_slices(profile, event, moved);
  }
}

void TimeSlices::share_out(const Profile& profile, std::size_t event) {
  std::vector<EventTally> raw_sums(profile.cells.size());
  std::vector<double> samples(profile.cells.size());
  for (std::size_t i = 0; i < pieces().size(); ++i) {
    raw_sums[raw(pieces()[i].cell)] += tallies_[i][event];
    samples[raw(pieces()[i].cell)] += samples_in_all_events(tallies_[i]);
  }
  for (std::size_t i = 0; i < pieces().size(); ++i) {
    const std::uint32_t cell = raw(pieces()[i].cell);
    const EventTally& whole = profile.tallies[cell][event];
    const EventTally& sum = raw_sums[cell];
    // An estimate may put weight on a cell at whose own samples the counter never moved.
    const double by_samples = samples_in_all_events(tallies_[i]) / std::max(1.0, samples[cell]);
    EventTally& part = tallies_.row(i)[event];
    const double share = sum.weight > 0 ? part.weight / sum.weight : by_samples;
    const double of_squares = sum.squares > 0 ? part.squares / sum.squares : by_samples;
    part = {part.samples, whole.weight * share, whole.squares * of_squares,
            whole.standard_error * share};
  }
}

/// Iterative proportional fitting, to the cells' estimates and to what each thread's counter moved
/// in each slice. The latter is met exactly, and what is left of the former goes to kNoSlice.
void TimeSlices::fit_to_slices(const Profile& profile, std::size_t event,
                               const std::vector<double>& moved) {
  constexpr int kRounds = 12;
  constexpr double kTrace = 1e-6;  // So that a piece without a weight can gain one.
  Interner<std::array<std::uint32_t, 2>, std::uint32_t> thread_slices;
  std::vector<std::uint32_t> slice_of;
  std::vector<std::uint32_t> cell_of;
  std::vector<double> weights;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    const Piece piece = pieces()[i];
    slice_of.push_back(thread_slices.intern({raw(profile[piece.cell].thread), piece.slice}).id);
    cell_of.push_back(raw(piece.cell));
    weights.push_back(tallies_[i][event].weight + (kTrace * moved[i]));
  }
  const std::vector<double> in_slices = sums_by(slice_of, moved, thread_slices.keys().size());
  std::vector<double> in_cells(profile.cells.size());
  for (std::size_t cell = 0; cell < in_cells.size(); ++cell)
    in_cells[cell] = profile.tallies[cell][event].weight;
  for (int round = 0; round < kRounds; ++round) {
    scale_to_sums(cell_of, in_cells, weights);
    for (std::size_t i = 0; i < weights.size(); ++i) weights[i] += kTrace * moved[i];
    scale_to_sums(slice_of, in_slices, weights);
  }

  for (std::size_t i = 0; i < weights.size(); ++i) tallies_.row(i)[event].weight = weights[i];
  const std::vector<double> reached = sums_by(cell_of, weights, in_cells.size());
  for (std::uint32_t cell = 0; cell < in_cells.size(); ++cell) {
    const double rest = in_cells[cell] - reached[cell];
    if (std::abs(rest) > kTrace)
      tallies_.row(pieces_.intern({CellId{cell}, kNoSlice}).id)[event].weight = rest;
  }
}

}  // namespace pmuprof
