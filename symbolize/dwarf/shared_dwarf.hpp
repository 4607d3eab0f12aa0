#pragma once

#include <memory>
#include <optional>
#include <string>

#include "symbolize/dwarf/debug_sections.hpp"
#include "symbolize/elf/debug_file.hpp"

namespace pmuprof {

/// Names the file to which dwz moved the DWARF that several binaries share.
struct SharedDwarfLink {
  std::string name;
  Bytes id;  ///< Its build id, or in DWARF 5 the checksum in its own .debug_sup.
};

/// Nothing if `file`, whose sections these are, shares none.
std::optional<SharedDwarfLink> shared_dwarf_link(const ElfFile& file, DebugSections& sections);

/// Null unless a file with the link's id is found.
std::unique_ptr<DebugSections> open_shared_dwarf(const ElfFile& file, const SharedDwarfLink& link,
                                                 const DebugFileFinder& finder);

}  // namespace pmuprof
