// Only the sources of this folder include this.
#pragma once

#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/non_movable.hpp"
#include "symbolize/dwarf/compile_unit.hpp"
#include "symbolize/dwarf/entry_name.hpp"

namespace pmuprof {

/// The unit and function that describe an address.
struct Describer {
  CompileUnit* unit = nullptr;
  CompileUnit::Stretch function{.owner = CompileUnit::kNone};
  Likeness likeness = Likeness::kUnknown;  ///< To the symbol that the report shows.
};

/// The units of a binary, by address. Several may claim one: each that has a copy of an inline
/// function, or one of the functions that the linker folded into one.
class UnitIndex : NonMovable {
 public:
  /// `dwarf` reads `sections`, and both must outlive it.
  UnitIndex(Dwarf* dwarf, DebugSections& sections, SplitDwarfPlaces places);

  /// Of those that claim the address, the one most like `symbol`, which may be empty.
  Describer find(ElfAddress address, std::string_view symbol);

  [[nodiscard]] bool empty() const { return is_empty_; }
  /// Those that have been asked about.
  [[nodiscard]] const std::map<Dwarf_Off, CompileUnit>& units() const { return units_; }

 private:
  /// A stretch of code, and where its unit's root entry is.
  using Claim = RangeIndex<Dwarf_Off>::Entry;

  std::vector<Claim> read_claims();
  CompileUnit* unit_at(Dwarf_Off offset);
  Describer best_claim(ElfAddress address, std::string_view symbol);
  Describer folded_twin(const Describer& survivor, std::string_view symbol);

  Dwarf* dwarf_;
  DebugSections* sections_;
  RangeReader::Sections range_sections_{*sections_};
  SplitUnits split_units_;
  std::map<Dwarf_Off, CompileUnit> units_;
  RangeIndex<Dwarf_Off> live_;
  std::vector<Claim> dropped_;
  bool is_empty_ = true;
  Dwarf_Off passed_ = 0;                               ///< libdw knows the units up to here.
  std::unordered_map<const char*, Describer> latest_;  ///< By symbol.
};

}  // namespace pmuprof
