#include "symbolize/dwarf/unit_index.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {

/// Goes by each unit's own ranges, since clang leaves its units out of .debug_aranges.
UnitIndex::UnitIndex(Dwarf* dwarf, DebugSections& sections, SplitDwarfPlaces places)
    : split_units_(std::move(places)) {
  const RangeReader::Sections range_sections(sections);
  Dwarf_Die root;
  Dwarf_CU* unit = nullptr;
  while (dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    if (root.addr == nullptr) continue;  // Of an unknown version.
    const RangeReader reader(range_sections, root);
    const std::vector<CodeRange> ranges = reader.ranges_of(root);
    if (ranges.empty()) continue;
    CompileUnit* const added = &units_.emplace_back(root, reader, sections, split_units_);
    for (const CodeRange& range : ranges) {
      if (range.is_dropped()) {
        dropped_.push_back({range, added});
      } else {
        live_.add(range, added);
      }
    }
  }
  live_.sort();
}

Describer UnitIndex::find(ElfAddress address, std::string_view symbol) {
  Describer& found = latest_[symbol.data()];
  if (found.function.range.covers(address)) return found;
  found = best_claim(address, symbol);
  if (found.likeness != Likeness::kSame && found.function.owner != CompileUnit::kNone &&
      !symbol.empty()) {
    found = folded_twin(found, symbol);
  }
  return found;
}

/// Of the copies of an inline function, the linker kept the first.
Describer UnitIndex::best_claim(ElfAddress address, std::string_view symbol) const {
  const auto claims = live_.covering(address);
  Describer best;
  bool is_tied = false;
  for (const auto& claim : claims) {
    CompileUnit* const unit = claim.owner;
    for (const CompileUnit::Stretch& function : unit->functions_at(address)) {
      const Dwarf_Die entry = unit->entry_of(function.owner);
      if (is_symbol_of(entry, symbol)) return {unit, function, Likeness::kSame};
      const Likeness likeness = likeness_of(entry, symbol);
      if (best.unit == nullptr || likeness > best.likeness) {
        best = {unit, function, likeness};
        is_tied = false;
      } else if (likeness == best.likeness && likeness >= Likeness::kUnknown && !symbol.empty()) {
        const Dwarf_Die rival = best.unit->entry_of(best.function.owner);
        is_tied = is_tied || function_name_of(entry) != function_name_of(rival);
      }
    }
    if (best.likeness == Likeness::kSame) return best;
  }
  if (is_tied)
    best.likeness =
        best.likeness == Likeness::kSimilar ? Likeness::kOtherInstance : Likeness::kOther;
  if (best.unit == nullptr && !claims.empty()) best.unit = claims.front().owner;
  return best;
}

/// lld and mold leave a folded function its symbol and its lines, but give its entries no address.
/// Such an entry is also all that tells a folded C function from an alias.
Describer UnitIndex::folded_twin(const Describer& survivor, std::string_view symbol) const {
  const CodeRange range = survivor.function.range;
  std::vector<CompileUnit*> suspects = {survivor.unit};
  // Nearly every unit of C++ has dropped code, and reading them all would take too long.
  if (!is_mangled(symbol)) {
    for (const auto& dropped : dropped_) {
      // Before DWARF 5, a dropped range in a list loses its size.
      const bool fits = dropped.range.size() == range.size() || dropped.range.size() == 0;
      if (fits && dropped.owner != suspects.back()) suspects.push_back(dropped.owner);
    }
  }
  for (CompileUnit* const unit : suspects) {
    const std::size_t twin = unit->dropped_function(symbol, range.size());
    if (twin != CompileUnit::kNone) return {unit, {range, twin}, Likeness::kSame};
  }
  return survivor;
}

}  // namespace pmuprof
