// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/ids.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/dwarf/code_entries.hpp"
#include "symbolize/dwarf/line_table.hpp"
#include "symbolize/dwarf/range_reader.hpp"
#include "symbolize/dwarf/split_units.hpp"

namespace pmuprof {

/// The functions, lines and inlined calls of one translation unit. Each is read on demand.
class CompileUnit {
 public:
  static constexpr std::size_t kNone = DwarfCall::kNone;

  /// A stretch of a function or of a call, with that one's index.
  using Stretch = RangeIndex<std::size_t>::Entry;

  CompileUnit(const Dwarf_Die& root, const RangeReader& ranges, DebugSections& sections,
              SplitUnits& split_units)
      : root_(root), ranges_(ranges), sections_(&sections), split_units_(&split_units) {}

  /// More than one if the linker folded them.
  std::vector<Stretch> functions_at(ElfAddress address);
  /// The function of that symbol and size, if the linker took its address away; or kNone.
  std::size_t dropped_function(std::string_view symbol, std::uint64_t size);
  [[nodiscard]] Dwarf_Die entry_of(std::size_t function) const {
    return functions_[function].entry;
  }

  /// `function` is one that covers the address, or has kNone as its index.
  SourceLine line_at(ElfAddress address, const Stretch& function);
  InlinedCalls inlined_at(ElfAddress address, std::size_t function);
  [[nodiscard]] std::optional<Md5> checksum_of(std::string_view file) const;
  [[nodiscard]] bool lacks_split_half() const { return lacks_split_half_; }

 private:
  struct Function {
    Dwarf_Die entry;
    bool is_dropped = false;
    std::vector<DwarfCall> calls;
    // These two are filled when it is first asked about.
    std::vector<Stretch> call_ranges;                      ///< Outer calls first.
    std::vector<std::optional<InlinedCall>> descriptions;  ///< By call.
  };

  void index_functions();
  void add_function(Dwarf_Die entry, std::vector<DwarfCall> calls);
  [[nodiscard]] Dwarf_Die entry_at(Dwarf_Off offset) const;
  std::size_t innermost_call(ElfAddress address, Function& function);
  InlinedCall describe(Dwarf_Die call);
  std::uint64_t distance_into(Dwarf_Die function, SourceLine line);
  LineTable& lines();

  Dwarf_Die root_;
  RangeReader ranges_;
  DebugSections* sections_;
  SplitUnits* split_units_;
  std::optional<SplitUnit> split_half_;
  std::optional<LineTable> lines_;
  bool indexed_ = false;
  bool lacks_split_half_ = false;
  std::vector<Function> functions_;
  RangeIndex<std::size_t> live_;
  std::vector<Stretch> dropped_;
  std::unordered_map<const void*, std::string> names_;  ///< By the callee's entry.
};

}  // namespace pmuprof
