#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/dwarf/file_checksums.hpp"

namespace pmuprof {

class CompileUnit;
class DebugFileFinder;
class DwarfFile;
class ElfFile;

/// The DWARF of one binary. A unit's lines and calls are read when an address first falls in it.
class DebugInfo : NonMovable {
 public:
  /// Null if `file` has no DWARF that can be trusted.
  static std::unique_ptr<DebugInfo> open(const ElfFile& file, const DebugFileFinder& finder);

  using Handle = std::unique_ptr<DwarfFile>;

  /// `shared` holds what dwz moved out of `dwarf`, and may be null.
  DebugInfo(Handle dwarf, Handle shared);
  ~DebugInfo();

  SourceLine line_at(ElfAddress address);
  InlinedCalls inlined_at(ElfAddress address);
  /// Of a file that one of those two has named, if the compiler stored one.
  [[nodiscard]] std::optional<Md5> checksum_of(std::string_view file) const;
  /// Whether an address fell in a unit whose .dwo file is missing or of another build.
  [[nodiscard]] bool missed_split_unit() const { return missed_split_unit_; }

 private:
  struct UnitRange {
    ElfAddress start{};
    ElfAddress end{};
    CompileUnit* unit = nullptr;
  };

  CompileUnit* unit_at(ElfAddress address);

  Handle shared_;
  Handle dwarf_;
  std::vector<std::unique_ptr<CompileUnit>> units_;
  std::vector<UnitRange> ranges_;  ///< In order of start.
  bool missed_split_unit_ = false;
};

}  // namespace pmuprof
