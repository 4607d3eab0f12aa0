// Only the sources of this folder include this.
#pragma once

#include <deque>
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

  [[nodiscard]] const std::deque<CompileUnit>& units() const { return units_; }

 private:
  [[nodiscard]] Describer best_claim(ElfAddress address, std::string_view symbol) const;
  [[nodiscard]] Describer folded_twin(const Describer& survivor, std::string_view symbol) const;

  SplitUnits split_units_;
  std::deque<CompileUnit> units_;
  RangeIndex<CompileUnit*> live_;
  std::vector<RangeIndex<CompileUnit*>::Entry> dropped_;
  std::unordered_map<const char*, Describer> latest_;  ///< By symbol.
};

}  // namespace pmuprof
