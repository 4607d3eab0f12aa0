#pragma once

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/records/byte_order.hpp"

struct Dwarf;
struct Elf;

namespace pmuprof {

/// What it takes to read entries and their attributes.
struct EntrySections {
  Bytes info;
  Bytes abbreviations;
  Bytes strings;
  Bytes string_offsets;
  Bytes line_strings;
};

/// libdw's view of sections that are in memory, and must outlive it. They may have been
/// decompressed, or cut from a package. libdw sees no more, and so opens no other file.
class DwarfFile : NonMovable {
 public:
  DwarfFile(const EntrySections& sections, ByteOrder order);
  ~DwarfFile();

  /// Null if libdw refuses them.
  [[nodiscard]] Dwarf* get() const { return dwarf_; }

 private:
  ByteBuffer image_;
  Elf* elf_ = nullptr;
  Dwarf* dwarf_ = nullptr;
};

}  // namespace pmuprof
