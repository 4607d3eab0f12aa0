#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// A tree of parts whose leaves share out a profile's cells. Part 0 is the whole, and a part's
/// number is above its parent's.
class Partition {
 public:
  using Part = std::uint32_t;

  /// A leaf for each function that samples were taken in.
  static Partition by_function(const Profile& profile);
  /// A part for each call path, under which a leaf holds the samples taken in its last function.
  static Partition by_call_path(const Profile& profile);

  [[nodiscard]] std::size_t size() const { return parents_.size(); }
  [[nodiscard]] Part parent(Part part) const { return parents_[part]; }
  [[nodiscard]] Part leaf_of(CellId cell) const { return leaves_[raw(cell)]; }
  /// The smallest part that holds both.
  [[nodiscard]] Part common_part(Part a, Part b) const;
  /// Each part's value becomes its own plus those of all below it.
  void sum_upwards(std::vector<double>& values) const;
  /// Every part but the whole, with siblings side by side and parents ahead of their children.
  [[nodiscard]] std::vector<Part> by_parent() const;

 private:
  std::vector<Part> parents_ = {0};
  std::vector<Part> leaves_;  ///< By cell.
};

}  // namespace pmuprof
