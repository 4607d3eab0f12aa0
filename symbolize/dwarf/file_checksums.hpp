#pragma once

#include <cstdint>
#include <vector>

#include "symbolize/base/source_text.hpp"

struct Elf;

namespace pmuprof {

/// The checksums of the files of the line table at `offset`, by file index; libdw passes over
/// them. Only DWARF 5 has any. libdw must have opened `elf`, which inflates its sections.
std::vector<Md5> read_file_checksums(Elf* elf, std::uint64_t offset);

}  // namespace pmuprof
