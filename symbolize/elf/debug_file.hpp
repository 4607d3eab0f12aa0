#pragma once

#include <memory>
#include <string>

#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// The file that holds the symbols stripped from `file`, which is at `path` under `symfs`. It is
/// looked for by build id and by debug link, on disk only, and must belong to this very build.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::string& symfs);

}  // namespace pmuprof
