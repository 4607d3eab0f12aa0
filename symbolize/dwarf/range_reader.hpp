// Only the sources of this folder include this.
#pragma once

#include <vector>

#include "symbolize/dwarf/attributes.hpp"
#include "symbolize/dwarf/debug_sections.hpp"
#include "symbolize/dwarf/range_index.hpp"

namespace pmuprof {

/// Reads where the entries of one unit have their code. libdw can do that for a split unit only if
/// it has found the unit itself.
class RangeReader {
 public:
  /// The sections that all units of a binary share.
  struct Sections {
    explicit Sections(DebugSections& file);

    ByteOrder order;
    Bytes addresses;
    Bytes ranges;       ///< Before DWARF 5.
    Bytes range_lists;  ///< Since.
  };

  RangeReader(const Sections& sections, Dwarf_Die root);

  /// The reader for the split half of the unit at `root`, which has its own `range_lists`.
  [[nodiscard]] RangeReader for_split_half(Dwarf_Die root, Bytes range_lists) const;

  /// With those that the linker dropped.
  [[nodiscard]] std::vector<CodeRange> ranges_of(Dwarf_Die entry) const;

 private:
  [[nodiscard]] std::optional<std::uint64_t> address_in(Dwarf_Die entry, unsigned name) const;
  [[nodiscard]] std::uint64_t address_at(std::uint64_t index) const;
  [[nodiscard]] std::vector<CodeRange> read_pairs(std::uint64_t offset) const;
  [[nodiscard]] std::vector<CodeRange> read_list(std::uint64_t offset) const;

  Sections sections_;
  UnitHeader header_;
  std::uint64_t first_address_;   ///< Where its own start, in `addresses`.
  std::uint64_t list_table_;      ///< Where its offsets of lists start, in `range_lists`.
  std::uint64_t first_pair_ = 0;  ///< What its offsets in `ranges` count from.
  std::uint64_t base_;            ///< What its ranges count from, unless they say otherwise.
};

}  // namespace pmuprof
