// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <string>

namespace pmuprof {

/// The entry that first declares a function, which lies inside its namespaces and classes.
Dwarf_Die declaration_of(Dwarf_Die function);

/// With its scopes and without its parameters, like a demangled symbol.
std::string function_name_of(Dwarf_Die function);

}  // namespace pmuprof
