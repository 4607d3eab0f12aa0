#include "report/profile/build/cell_table.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace pmuprof {

CellTable::CellTable(const RecordingInfo& info, AttributionMode mode, bool keeps_times,
                     TimeSlices* slices)
    : roles_(event_roles(info)),
      keeps_times_(keeps_times),
      slices_(slices),
      attribution_(info, mode) {}

/// In a large program each step is a cache miss that needs the one before. Taking many samples
/// through one step at a time lets their misses overlap.
void CellTable::add(std::span<const LocatedSample> samples, std::span<const SiteKey> listed) {
  constexpr std::size_t kAtOnce = 64;
  std::array<SiteId, kAtOnce> sites{};
  std::array<StackId, kAtOnce> stacks{};
  std::array<CellId, kAtOnce> cells{};
  while (!samples.empty()) {
    const std::span<const LocatedSample> some = samples.first(std::min(kAtOnce, samples.size()));
    samples = samples.subspan(some.size());
    for (const LocatedSample& each : some) stacks_.sites().prefetch(each.stack.leaf);
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (i < samples.size()) __builtin_prefetch(&samples[i]);
      stacks_.sites().prefetch_key(some[i].stack.leaf);
      stacks[i] = stacks_.callers_of(some[i].stack, listed);
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      sites[i] = stacks_.site_of(some[i].stack.leaf);
      stacks_.prefetch(stacks[i], sites[i]);
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      stacks[i] = stacks_.intern(stacks[i], sites[i]);
      cells_.prefetch({some[i].thread, stacks[i]});
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      cells[i] = cell_of(some[i].thread, stacks[i]);
      attribution_.tallies().prefetch(raw(cells[i]));
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      const Amount amount{some[i].event, some[i].period};
      attribution_.add_period(cells[i], amount.event, amount.value);
      if (keeps_times_ || slices_ != nullptr)
        note_time(cells[i], some[i].time, amount.event, {&amount, 1});
    }
  }
}

void CellTable::add_deltas(CellId cell, const DecodedRecord& record, const SampleAmounts& amounts) {
  const bool is_charged = attribution_.add_deltas(cell, record.event, record.sample, amounts);
  note_time(cell, record.time, record.event,
            is_charged ? amounts.amounts : std::span<const Amount>());
}

void CellTable::add_stretch(CellId cell, TimeRange stretch, std::size_t event,
                            const EventTally& tally) {
  attribution_.tallies().row(raw(cell))[event] += tally;
  if (slices_ != nullptr) slices_->add_stretch(roles_.size(), cell, stretch, event, tally);
  if (keeps_times_)
    timed_samples_.push_back({stretch.last, cell, static_cast<std::uint32_t>(event), tally.weight});
}

void CellTable::note_time(CellId cell, Nanos time, std::size_t event,
                          std::span<const Amount> amounts) {
  if (slices_ != nullptr) slices_->add(roles_, cell, time, event, amounts);
  if (keeps_times_) timed_samples_.push_back({time, cell, static_cast<std::uint32_t>(event)});
}

void CellTable::scale(double factor) {
  for (std::size_t cell = 0; cell < cells_.keys().size(); ++cell) {
    for (EventTally& tally : attribution_.tallies().row(cell)) tally = tally.scaled(factor);
  }
}

void CellTable::move_cells_into(Profile& profile) {
  profile.timed_samples = std::move(timed_samples_);
  profile.cells = std::exchange(cells_, {}).take_keys();
}

}  // namespace pmuprof
