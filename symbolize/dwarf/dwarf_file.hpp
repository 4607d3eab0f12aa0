#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/base/non_movable.hpp"

struct Dwarf;
struct Elf;
struct Elf_Scn;

namespace pmuprof {

class ElfFile;

/// A file opened with libdw. Left to itself, libdw inflates every compressed section with zlib,
/// which takes most of a short report's time.
class DwarfFile : NonMovable {
 public:
  /// Null if the file has changed or libdw finds no DWARF in it.
  static std::unique_ptr<DwarfFile> open(const ElfFile& file);

  /// Takes over `elf`.
  explicit DwarfFile(Elf* elf);
  ~DwarfFile();

  [[nodiscard]] Dwarf* get() const { return dwarf_; }

 private:
  void prepare_sections();
  bool inflate(Elf_Scn* section);

  Elf* elf_;
  std::vector<std::unique_ptr<std::byte[]>> inflated_;
  Dwarf* dwarf_ = nullptr;
};

}  // namespace pmuprof
