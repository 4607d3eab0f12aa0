// When each cell's samples were taken. It stands beside the profile, so it changes no estimate.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/interner.hpp"
#include "core/perfdata/read/amounts.hpp"
#include "report/profile/model/profile.hpp"
#include "report/replay/time_range.hpp"

namespace pmuprof {

/// Equal slices of a recording, which double in length whenever there would be too many.
class TimeSlices {
 public:
  static constexpr std::uint32_t kMostSlices = 256;

  /// For what a cell has in the whole recording beyond the sum of its slices. It may be negative.
  static constexpr std::uint32_t kNoSlice = ~0U;

  /// One cell during one slice.
  struct Piece {
    CellId cell{};
    std::uint32_t slice = 0;  ///< Or kNoSlice.

    bool operator==(const Piece&) const = default;
  };

  /// Takes every sample, in time order. `event` is the one that took it.
  void add(std::span<const EventRole> roles, CellId cell, Nanos time, std::size_t event,
           std::span<const Amount> amounts);
  /// Takes a sample of wall-clock time, which is spread evenly over `stretch`.
  void add_stretch(std::size_t events, CellId cell, TimeRange stretch, std::size_t event,
                   const EventTally& tally);
  /// Shares each cell's final tallies out over its pieces. Where those are estimates, each thread
  /// still gets in each slice what its counter moved there, as it would from `--time`.
  void finish(const Profile& profile);

  [[nodiscard]] Nanos start() const { return start_; }
  [[nodiscard]] Nanos length() const { return length_; }  ///< Of one slice.
  [[nodiscard]] std::uint32_t count() const { return count_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_.keys(); }
  /// A row for each piece, once finished.
  [[nodiscard]] const TallyTable& tallies() const { return tallies_; }

 private:
  /// Makes room for it.
  std::uint32_t slice_at(Nanos time, std::size_t events);
  void halve_count();
  void share_out(const Profile& profile, std::size_t event);
  void fit_to_slices(const Profile& profile, std::size_t event, const std::vector<double>& moved);

  std::size_t events_ = 0;
  Nanos start_ = 0;
  Nanos length_ = kMillisecond;
  std::uint32_t count_ = 0;
  Interner<Piece, std::uint32_t> pieces_;
  TallyTable tallies_;
};

}  // namespace pmuprof
