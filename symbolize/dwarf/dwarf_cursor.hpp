#pragma once

#include <cstddef>
#include <cstdint>

#include "core/perfdata/records/byte_order.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {

/// A Cursor that also reads DWARF's numbers, in the byte order of their file.
class DwarfCursor : public Cursor {
 public:
  DwarfCursor(Bytes section, ByteOrder order, std::uint64_t offset = 0)
      : Cursor(section), order_(order) {
    skip(offset);
  }

  std::uint8_t u8() { return read<std::uint8_t>(); }

  /// An unsigned number of `size` bytes.
  std::uint64_t number(std::uint64_t size) {
    if (size > sizeof(std::uint64_t)) fail();
    const Bytes field = bytes(size);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < field.size(); ++i) {
      const std::size_t place = order_ == ByteOrder::kBig ? i : field.size() - 1 - i;
      value = (value << 8U) | std::to_integer<std::uint64_t>(field[place]);
    }
    return value;
  }

  std::uint64_t uleb() { return leb128(false); }
  /// In two's complement, so that adding it wraps.
  std::uint64_t sleb() { return leb128(true); }

  /// Takes the next `size` bytes, to be read apart.
  DwarfCursor part(std::uint64_t size) { return {bytes(size), order_}; }

 private:
  std::uint64_t leb128(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const std::uint8_t byte = u8();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if (byte >= 0x80) continue;
      if (is_signed && byte >= 0x40 && shift < 64) value |= UINT64_MAX << shift;
      break;
    }
    return value;
  }

  ByteOrder order_;
};

}  // namespace pmuprof
