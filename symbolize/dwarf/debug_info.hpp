#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/base/source_text.hpp"

namespace pmuprof {

class DebugFileFinder;
class DebugSections;
class DwarfFile;
class ElfFile;
class UnitIndex;

/// The DWARF of one binary. A unit's lines and calls are read when an address first falls in it.
class DebugInfo : NonMovable {
 public:
  /// `file` is `binary` or its debug file, and must outlive the result. Null if it has no DWARF
  /// that can be trusted.
  static std::unique_ptr<DebugInfo> open(const ElfFile& file, const ElfFile& binary,
                                         const DebugFileFinder& finder);

  DebugInfo(const ElfFile& file, const ElfFile& binary, const DebugFileFinder& finder);
  ~DebugInfo();

  /// `symbol` names the function there, or is empty, and stays in place. If several functions were
  /// folded into that code, these two give what is that one's, or nothing.
  SourceLine line_at(ElfAddress address, std::string_view symbol);
  InlinedCalls inlined_at(ElfAddress address, std::string_view symbol);
  /// Of a file that one of those two has named, if the compiler stored one.
  [[nodiscard]] std::optional<Md5> checksum_of(std::string_view file) const;
  /// Whether the calls at an address were in a .dwo, .dwp or dwz file that is missing or of another
  /// build.
  [[nodiscard]] bool missed_split_unit() const { return missed_split_unit_; }

 private:
  std::unique_ptr<DebugSections> shared_sections_;  ///< What dwz moved out.
  std::unique_ptr<DwarfFile> shared_;
  std::unique_ptr<DebugSections> sections_;
  std::unique_ptr<DwarfFile> dwarf_;
  std::unique_ptr<UnitIndex> units_;
  bool lacks_shared_ = false;
  bool missed_split_unit_ = false;
};

}  // namespace pmuprof
