#pragma once

#include <memory>

#include "core/perfdata/records/byte_order.hpp"
#include "core/perfdata/records/record.hpp"

struct ZSTD_DCtx_s;

namespace pmuprof {

/// Unpacks the one zstd stream that runs through a file's compressed records. The records inside it
/// may straddle them.
class Decompressor {
 public:
  explicit Decompressor(ByteOrder order);

  /// Takes a COMPRESSED or COMPRESSED2 record, which must stay valid until `next` runs dry.
  void feed(Record compressed);
  /// A record as stored, valid until the next call. Empty when it needs feeding, or is damaged.
  /// Throws Error if the data unpacks to absurdly much.
  Bytes next();

  [[nodiscard]] bool is_damaged() const { return damaged_; }
  [[nodiscard]] bool is_inside_record() const { return !unpacked_.empty(); }

 private:
  void unpack_more();

  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> context_;
  ByteOrder order_;
  std::uint64_t packed_total_ = 0;
  std::uint64_t unpacked_total_ = 0;
  Bytes packed_;
  ByteBuffer buffer_;
  Bytes unpacked_;
  bool may_have_more_ = false;
  bool damaged_ = false;
};

}  // namespace pmuprof
