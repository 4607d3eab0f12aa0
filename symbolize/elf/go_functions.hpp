#pragma once

#include <vector>

#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// Appends the functions in the table that Go's runtime needs, and which stripping therefore keeps.
void read_go_functions(const ElfFile& file, std::vector<Symbol>& symbols);

}  // namespace pmuprof
