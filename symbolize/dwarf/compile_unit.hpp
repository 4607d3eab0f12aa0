// Only the sources of this folder include this.
#pragma once

#include <elfutils/libdw.h>

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/ids.hpp"
#include "symbolize/base/source_place.hpp"
#include "symbolize/dwarf/file_checksums.hpp"

namespace pmuprof {

struct CodeRange {
  ElfAddress start{};
  ElfAddress end{};

  [[nodiscard]] bool covers(ElfAddress address) const { return start <= address && address < end; }
};

/// Without the code that the linker dropped.
std::vector<CodeRange> code_ranges_of(Dwarf_Die& entry);

/// The lines and inlined calls of one translation unit.
class CompileUnit {
 public:
  explicit CompileUnit(const Dwarf_Die& root) : root_(root) {}

  SourceLine line_at(ElfAddress address);
  InlinedCalls inlined_at(ElfAddress address);
  std::optional<Md5> checksum_of(std::string_view file);
  [[nodiscard]] bool lacks_split_half() const { return lacks_split_half_; }

 private:
  static constexpr std::size_t kNone = SIZE_MAX;

  struct Call {
    Dwarf_Die entry;
    std::size_t outer = kNone;  ///< The inlined call that it is part of.
  };

  /// A stretch of a function or of a call, with that one's index.
  struct Stretch {
    CodeRange range;
    std::size_t owner = 0;
  };

  /// Where the walk over the entries is.
  struct Nesting {
    std::size_t function = kNone;
    std::size_t call = kNone;
    int depth = 0;
  };

  void index_functions();
  void index_children(Dwarf_Die& parent, Nesting nesting);
  std::size_t add_function(Dwarf_Die& entry);
  std::size_t add_call(Dwarf_Die& entry, Nesting nesting);
  [[nodiscard]] std::size_t innermost_call(ElfAddress address) const;
  InlinedCall describe(Dwarf_Die& call);
  std::string_view whole_path(const char* file);

  Dwarf_Die root_;
  bool indexed_ = false;
  bool lacks_split_half_ = false;
  std::vector<Stretch> functions_;                    ///< In order of start.
  std::vector<std::vector<Stretch>> call_stretches_;  ///< By function, outer calls first.
  std::vector<Call> calls_;
  std::unordered_map<const char*, std::string> paths_;  ///< By libdw's name of the file.
  std::unordered_map<const void*, std::string> names_;  ///< By the callee's entry.
};

}  // namespace pmuprof
