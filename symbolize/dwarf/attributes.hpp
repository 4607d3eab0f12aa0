// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace pmuprof {

/// What the header of a unit says.
struct UnitHeader {
  std::uint16_t version = 0;
  std::uint8_t address_size = 0;
  std::uint8_t offset_size = 0;
  std::uint64_t id = 0;  ///< What the two halves of a split unit share.
};

UnitHeader header_of(Dwarf_CU* unit);

/// A constant, an index or an offset, as it is stored.
std::optional<std::uint64_t> number_in(Dwarf_Die entry, unsigned name);
/// Empty if there is none.
std::string_view text_in(Dwarf_Die entry, unsigned name);

/// The entry that first declares a function, which lies inside its namespaces and classes.
Dwarf_Die declaration_of(Dwarf_Die function);
/// The first entry with that attribute on the way to the declaration, or else the declaration.
Dwarf_Die holder_of(Dwarf_Die function, unsigned name);

}  // namespace pmuprof
