#pragma once

#include "symbolize/elf/elf_file.hpp"
#include "symbolize/symbol_table.hpp"

namespace pmuprof {

/// A nameless symbol for each entry of .eh_frame. Stripping keeps that section, and compilers write
/// an entry for each function.
SymbolTable read_frame_ranges(const ElfFile& file);

}  // namespace pmuprof
