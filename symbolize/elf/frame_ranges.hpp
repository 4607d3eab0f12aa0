#pragma once

#include "symbolize/base/symbol_table.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// A nameless symbol for each entry of .eh_frame. Stripping keeps that section, and compilers write
/// an entry for each function.
SymbolTable read_frame_ranges(const ElfFile& file);

}  // namespace pmuprof
