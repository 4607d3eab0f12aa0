// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <vector>

#include "core/perfdata/records/byte_order.hpp"

namespace pmuprof {

struct DwarfCall {
  static constexpr std::size_t kNone = SIZE_MAX;

  Dwarf_Off offset = 0;
  std::size_t outer = kNone;  ///< The call of the same function that it is part of.
};

struct DwarfFunction {
  Dwarf_Off offset = 0;
  std::vector<DwarfCall> calls;  ///< Those inlined into it, the outer ones first.
};

/// The functions below `root` that have addresses, as far as the unit can be read. Most entries are
/// types, and this passes over them many times faster than a walk with libdw.
std::vector<DwarfFunction> list_function_entries(Dwarf_Die root, ByteOrder order);

}  // namespace pmuprof
