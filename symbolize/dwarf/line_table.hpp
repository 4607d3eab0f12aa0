#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "symbolize/base/source_place.hpp"
#include "symbolize/base/source_text.hpp"
#include "symbolize/dwarf/debug_sections.hpp"
#include "symbolize/dwarf/range_index.hpp"

namespace pmuprof {

/// The files and lines of one unit. libdw would merge its sequences by address, and so mix the
/// lines of dropped or folded functions with those of the code that is there.
class LineTable {
 public:
  /// What one sequence says of an address.
  struct Claim {
    SourceLine line;
    SourceLine first_line;  ///< Of the function.
  };

  LineTable() = default;
  /// `folder` is where the unit was compiled. Of a damaged table, the whole sequences remain.
  LineTable(DebugSections& sections, std::uint64_t offset, std::string_view folder);

  /// More than one if functions were folded there. `function` is where the function starts.
  std::vector<Claim> claims_at(ElfAddress address, ElfAddress function);
  /// Unknown if it has no file of that index.
  SourceLine line_in(std::uint64_t file, std::uint64_t number);
  /// Of a file that it has named. Only DWARF 5 has any.
  [[nodiscard]] std::optional<Md5> checksum_of(std::string_view path) const;

 private:
  /// A source file, or a folder.
  struct File {
    std::string_view name;
    std::uint64_t folder = 0;
    Md5 checksum{};
    std::string path;  ///< Empty until it is needed.
  };

  struct Row {
    ElfAddress address{};
    std::uint32_t file = 1;
    std::uint32_t line = 1;
  };

  struct Sequence {
    std::size_t first_row = 0;
    std::size_t row_count = 0;
  };

  /// How the program is encoded.
  struct Encoding {
    std::uint8_t instruction_size = 0;
    std::int8_t line_base = 0;
    std::uint8_t line_range = 0;
    std::uint8_t first_special = 0;
    Bytes operand_counts;  ///< Of the standard opcodes, from 1.
  };

  static std::vector<File> read_files(DwarfCursor& in, std::size_t offset_size,
                                      DebugSections& sections);
  void read_old_files(DwarfCursor& in);
  void read_rows();
  void run(DwarfCursor in, const Encoding& encoding);
  void run_standard(std::uint8_t opcode, DwarfCursor& in, const Encoding& encoding, Row& row);
  void end_sequence(std::size_t first_row, ElfAddress end);
  [[nodiscard]] std::string whole_path(const File& file) const;

  std::string_view folder_;
  std::vector<File> folders_;
  std::vector<File> files_;
  /// Until it has been run. Naming inlined calls needs only the files.
  std::optional<std::pair<DwarfCursor, Encoding>> program_;
  std::vector<Row> rows_;
  RangeIndex<Sequence> sequences_;
};

}  // namespace pmuprof
