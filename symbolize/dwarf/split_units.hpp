// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "symbolize/dwarf/debug_sections.hpp"
#include "symbolize/dwarf/dwarf_file.hpp"
#include "symbolize/elf/debug_file.hpp"

namespace pmuprof {

/// The half of a unit that the compiler kept out of the binary.
struct SplitUnit {
  std::unique_ptr<DwarfFile> file;
  Dwarf_Die root{};
  Bytes range_lists;
};

/// Empty unless `root` is the skeleton of a split unit.
std::string_view split_file_name(Dwarf_Die root);

/// Finds split units in .dwo files and .dwp packages, which it keeps open.
class SplitUnits {
 public:
  explicit SplitUnits(SplitDwarfPlaces places) : places_(std::move(places)) {}

  /// Only a unit with the skeleton's id will do.
  std::optional<SplitUnit> find(Dwarf_Die skeleton);

 private:
  DebugSections* open(const std::string& path);

  SplitDwarfPlaces places_;
  std::map<std::string, std::unique_ptr<DebugSections>> files_;  ///< Null if it is not there.
};

}  // namespace pmuprof
