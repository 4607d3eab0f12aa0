#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "core/base/non_movable.hpp"
#include "symbolize/dwarf/dwarf_cursor.hpp"
#include "symbolize/elf/binary_cache.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// The debug sections of a file, each decompressed when first asked for. libdw would decompress
/// them all, with zlib, which takes most of a short report's time; and before 0.189 it has no zstd.
class DebugSections : NonMovable {
 public:
  /// `file` must outlive it.
  explicit DebugSections(const ElfFile& file) : file_(&file) {}
  explicit DebugSections(std::unique_ptr<ElfFile> file)
      : owned_(std::move(file)), file_(owned_.get()) {}

  [[nodiscard]] const ElfFile& file() const { return *file_; }
  [[nodiscard]] ByteOrder order() const;
  /// "line" gives .debug_line or .zdebug_line. Empty if it is missing or damaged.
  Bytes get(std::string_view name);
  /// GCC gives each type unit of a .dwo file a section of its own, all of one name.
  std::vector<Bytes> get_all(std::string_view name);
  /// Gives back the memory of those that are read from the cache. They stay valid.
  void drop_pages() const {
    for (const CachedBytes& section : cached_) section.drop_pages();
  }

 private:
  Bytes contents_of(const ElfSection& section);
  Bytes decompress(const ElfSection& section, std::uint64_t method, Bytes packed,
                   std::uint64_t size);

  std::unique_ptr<ElfFile> owned_;
  const ElfFile* file_;
  std::map<std::size_t, Bytes> contents_;  ///< By section index.
  std::vector<std::unique_ptr<std::byte[]>> buffers_;
  std::vector<CachedBytes> cached_;
};

}  // namespace pmuprof
