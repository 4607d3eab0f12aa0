// Recordings from big-endian machines, turned into the host's order as they are read.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "core/base/bytes.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {

enum class ByteOrder : std::uint8_t { kLittle, kBig };

/// A number that was stored in `order`.
template <typename Number>
  requires std::is_scalar_v<Number>
Number from_order(ByteOrder order, Number stored) {
  if (order == ByteOrder::kLittle) return stored;
  auto bytes = std::bit_cast<std::array<std::byte, sizeof stored>>(stored);
  std::ranges::reverse(bytes);
  return std::bit_cast<Number>(bytes);
}

/// The size that the record at the start of `bytes` claims. They hold at least its header.
inline std::size_t stored_record_size(ByteOrder order, Bytes bytes) {
  return from_order(order, load<perf_event_header>(bytes.data()).size);
}

/// A Cursor over numbers of either order.
class OrderedCursor {
 public:
  OrderedCursor(Bytes bytes, ByteOrder order) : in_(bytes), order_(order) {}

  template <typename Number>
  Number read() {
    return from_order(order_, in_.read<Number>());
  }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  [[nodiscard]] bool ok() const { return in_.ok(); }
  [[nodiscard]] ByteOrder order() const { return order_; }
  /// For all that is no number.
  Cursor& plain() { return in_; }

 private:
  Cursor in_;
  ByteOrder order_;
};

// These work in place, and leave alone what lies past the end.

void swap_attr(std::span<std::byte> attr);
/// The header of any record, and the body of one that is not the kernel's.
void swap_envelope(std::span<std::byte> record);
/// The body of one of the kernel's records, after `swap_envelope`. Raw data and copies of stacks
/// stay as the machine had them.
void swap_kernel_record(const perf_event_attr& attr, std::span<std::byte> record);
/// An entry of the BUILD_ID section, whose type is not set.
void swap_record_header(std::span<std::byte> record);

}  // namespace pmuprof
