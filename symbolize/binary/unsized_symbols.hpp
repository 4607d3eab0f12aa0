#pragma once

#include "symbolize/base/symbol_table.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// The functions among the open-ended `symbols`, each with the size that the unwind table's
/// `frames` allow it. The rest are labels inside functions. `typed` has those that the file calls
/// functions.
SymbolTable settle_unsized(const ElfFile& file, const SymbolTable& symbols,
                           const SymbolTable& typed, const SymbolTable& frames);

}  // namespace pmuprof
