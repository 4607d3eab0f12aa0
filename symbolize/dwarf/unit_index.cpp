#include "symbolize/dwarf/unit_index.hpp"

#include <algorithm>
#include <utility>

namespace pmuprof {

UnitIndex::UnitIndex(Dwarf* dwarf, DebugSections& sections, SplitDwarfPlaces places)
    : dwarf_(dwarf), sections_(&sections), split_units_(std::move(places)) {
  constexpr std::size_t kFewestKept = 64;
  std::string key = cache_key_of(sections.file());
  if (!key.empty()) key += "units";
  std::vector<Claim> claims;
  const std::optional<CachedBytes> file = open_for_binary(key);
  if (const std::optional<Bytes> kept = file ? checked_contents(file->bytes()) : std::nullopt) {
    for (Bytes rest = *kept; rest.size() >= sizeof(Claim); rest = rest.subspan(sizeof(Claim)))
      claims.push_back(load<Claim>(rest.data()));
  } else {
    claims = read_claims();
    ByteBuffer image;
    append(image, std::as_bytes(std::span(claims)));
    append_checksum(image);
    if (claims.size() >= kFewestKept) save_for_binary(key, image);
  }
  for (const Claim& claim : claims) {
    if (claim.range.is_dropped()) {
      dropped_.push_back(claim);
    } else {
      live_.add(claim.range, claim.owner);
    }
  }
  live_.sort();
  is_empty_ = claims.empty();
}

/// Goes by each unit's own ranges, since clang leaves its units out of .debug_aranges.
std::vector<UnitIndex::Claim> UnitIndex::read_claims() {
  std::vector<Claim> claims;
  Dwarf_Die root;
  Dwarf_CU* unit = nullptr;
  while (dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    if (root.addr == nullptr) continue;  // Of an unknown version.
    for (const CodeRange& range : RangeReader(range_sections_, root).ranges_of(root))
      claims.push_back({range, dwarf_dieoffset(&root)});
  }
  return claims;
}

/// Null if it cannot be read.
CompileUnit* UnitIndex::unit_at(Dwarf_Off offset) {
  if (const auto known = units_.find(offset); known != units_.end()) return &known->second;
  Dwarf_Die root;
  // libdw reads the header of every unit on its way to this one, which maps all the pages between.
  constexpr Dwarf_Off kBytesAtOnce = 1 << 20;
  while (passed_ + kBytesAtOnce < offset &&
         dwarf_offdie(dwarf_, passed_ += kBytesAtOnce, &root) != nullptr)
    sections_->drop_pages();
  // Little of a unit is read again once it has been indexed.
  constexpr std::size_t kUnitsAtOnce = 8;
  if (units_.size() % kUnitsAtOnce == kUnitsAtOnce - 1) sections_->drop_pages();
  if (dwarf_offdie(dwarf_, offset, &root) == nullptr) return nullptr;
  return &units_
              .try_emplace(offset, root, RangeReader(range_sections_, root), *sections_,
                           split_units_)
              .first->second;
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
Describer UnitIndex::best_claim(ElfAddress address, std::string_view symbol) {
  const auto claims = live_.covering(address);
  Describer best;
  bool is_tied = false;
  for (const auto& claim : claims) {
    CompileUnit* const unit = unit_at(claim.owner);
    if (unit == nullptr) continue;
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
  if (best.unit == nullptr && !claims.empty()) best.unit = unit_at(claims.front().owner);
  return best;
}

/// lld and mold leave a folded function its symbol and its lines, but give its entries no address.
/// Such an entry is also all that tells a folded C function from an alias.
Describer UnitIndex::folded_twin(const Describer& survivor, std::string_view symbol) {
  const CodeRange range = survivor.function.range;
  std::vector<CompileUnit*> suspects = {survivor.unit};
  // Nearly every unit of C++ has dropped code, and reading them all would take too long.
  if (!is_mangled(symbol)) {
    for (const auto& dropped : dropped_) {
      // Before DWARF 5, a dropped range in a list loses its size.
      const bool fits = dropped.range.size() == range.size() || dropped.range.size() == 0;
      CompileUnit* const unit = fits ? unit_at(dropped.owner) : nullptr;
      if (unit != nullptr && unit != suspects.back()) suspects.push_back(unit);
    }
  }
  for (CompileUnit* const unit : suspects) {
    const std::size_t twin = unit->dropped_function(symbol, range.size());
    if (twin != CompileUnit::kNone) return {unit, {range, twin}, Likeness::kSame};
  }
  return survivor;
}

}  // namespace pmuprof
