// What the rest of the symbolizer needs from libelf.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/build_id.hpp"
#include "core/base/ids.hpp"
#include "core/base/non_movable.hpp"
#include "symbolize/base/regular_file.hpp"
#include "symbolize/base/symbol_table.hpp"
#include "symbolize/elf/segment_map.hpp"

struct Elf;

namespace pmuprof {

struct ElfSection {
  std::size_t index = 0;
  std::string_view name;
  std::uint32_t type = 0;
  std::uint32_t link = 0;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool executable = false;
  bool compressed = false;

  [[nodiscard]] bool covers(std::uint64_t at) const { return at - address < size; }
};

/// A word that the dynamic linker fills with a function's address.
struct ElfImport {
  std::uint64_t slot = 0;
  std::string_view name;       ///< Empty for an indirect function of this same file...
  std::uint64_t resolver = 0;  ///< ...which the code at this address chooses.
};

struct DebugLink {
  std::string name;
  std::uint32_t crc = 0;
};

/// An ELF file in memory. It holds no descriptor, and what it hands out points into it.
class ElfFile : NonMovable {
 public:
  /// These give null for anything but a readable ELF file.
  static std::unique_ptr<ElfFile> open(const std::string& path);
  static std::unique_ptr<ElfFile> from_image(Bytes image);
  /// Copies parts as they are needed, since a map would crash us if the file were cut short.
  /// `source` must outlive the result.
  static std::unique_ptr<ElfFile> read(const RegularFile& source, std::string path = {});

  /// Takes over `elf`, and the `image` that it reads if it maps no file.
  ElfFile(Elf* elf, ByteBuffer image);
  ~ElfFile();

  /// Where it was opened, and its state then. Empty for an image.
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  [[nodiscard]] Bytes image() const;
  /// The first bytes, which give its word size and byte order.
  [[nodiscard]] const unsigned char* identification() const;
  [[nodiscard]] std::uint16_t machine() const { return machine_; }
  [[nodiscard]] BuildId build_id() const;
  [[nodiscard]] std::optional<DebugLink> debug_link() const;
  [[nodiscard]] const SegmentMap& segments() const { return segments_; }
  [[nodiscard]] std::optional<ElfAddress> address_of(FileOffset offset) const {
    return segments_.address_of(offset);
  }
  [[nodiscard]] std::optional<FileOffset> offset_of(ElfAddress address) const {
    return segments_.offset_of(address);
  }

  [[nodiscard]] const std::vector<ElfSection>& sections() const { return sections_; }
  [[nodiscard]] const ElfSection* section(std::string_view name) const;
  [[nodiscard]] Bytes contents(const ElfSection& section) const;
  /// Empty unless all of it is in one section of code.
  [[nodiscard]] Bytes code_of(const Symbol& symbol) const;

  /// Whether it lists local functions too, and not only those that it exports.
  [[nodiscard]] bool has_full_symbols() const;
  [[nodiscard]] bool has_dwarf() const;
  /// Appends the symbols of code from all its tables, without their versions.
  void read_functions(std::vector<Symbol>& symbols) const;
  /// Only those that have no size, and yet are declared to be functions.
  void read_unsized_functions(std::vector<Symbol>& symbols) const;
  /// The same for variables and constants, but not those that each thread has a copy of.
  void read_variables(std::vector<Symbol>& symbols) const;
  /// In order of slot.
  [[nodiscard]] std::vector<ElfImport> imports() const;

 private:
  static std::unique_ptr<ElfFile> adopt(Elf* elf, ByteBuffer image);
  void read_segments();
  void read_sections();
  void read_functions(const ElfSection& table, bool only_unsized,
                      std::vector<Symbol>& symbols) const;
  void read_imports(const ElfSection& relocations, std::vector<ElfImport>& imports) const;

  std::string path_;
  FileStamp stamp_;
  ByteBuffer image_;
  Elf* elf_;
  std::uint16_t machine_ = 0;
  SegmentMap segments_;
  std::vector<ElfSection> sections_;  ///< By index.
};

}  // namespace pmuprof
