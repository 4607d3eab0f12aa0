#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "report/annotate/listing.hpp"

namespace pmuprof {

/// Draws each backward jump within a function as a line from the jump up to its target. The
/// shortest are nearest the code, and are the ones kept when there is no room for all.
class LoopMargin {
 public:
  explicit LoopMargin(const Listing& listing);

  /// For the row of the instruction with this index. All rows are of one width.
  [[nodiscard]] std::string beside(std::size_t instruction) const;
  /// For a row between that instruction and the one before it.
  [[nodiscard]] std::string above(std::size_t instruction) const;

 private:
  enum class Stroke : std::uint8_t { kNone, kTop, kThrough, kBottom };

  void draw(std::size_t top, std::size_t bottom, std::size_t rows);

  std::vector<std::vector<Stroke>>
      lanes_;  ///< The nearest first, with a stroke for each instruction.
};

}  // namespace pmuprof
