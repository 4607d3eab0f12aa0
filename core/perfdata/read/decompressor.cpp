#include "core/perfdata/read/decompressor.hpp"

#include <zstd.h>

#include <new>
#include <utility>

#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/limits.hpp"

namespace pmuprof {

Decompressor::Decompressor(ByteOrder order)
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), order_(order), buffer_(4 * kMaxRecordSize) {
  if (!context_) throw std::bad_alloc();
}

void Decompressor::feed(Record compressed) {
  Cursor in(compressed.body());
  packed_ = compressed.type() == user_record::kCompressed2 ? in.bytes(in.u64()) : in.rest();
  may_have_more_ = true;
  if (!in.ok()) damaged_ = true;
}

Bytes Decompressor::next() {
  while (!damaged_) {
    if (unpacked_.size() >= kRecordHeaderSize) {
      const std::size_t size = stored_record_size(order_, unpacked_);
      damaged_ = size < kRecordHeaderSize;
      if (damaged_) break;
      if (size <= unpacked_.size())
        return std::exchange(unpacked_, unpacked_.subspan(size)).first(size);
    }
    if (!may_have_more_) break;
    unpack_more();
  }
  return {};
}

void Decompressor::unpack_more() {
  if (!unpacked_.empty()) std::memmove(buffer_.data(), unpacked_.data(), unpacked_.size());
  ZSTD_inBuffer in{.src = packed_.data(), .size = packed_.size(), .pos = 0};
  ZSTD_outBuffer out{.dst = buffer_.data(), .size = buffer_.size(), .pos = unpacked_.size()};
  if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &out, &in)) != 0) damaged_ = true;
  packed_total_ += in.pos;
  unpacked_total_ += out.pos - unpacked_.size();
  ReadLimit{kUnpackedAllowance + (kMostCompressionRatio * packed_total_),
            "bytes packed into a few thousandths of that"}
      .check(unpacked_total_);
  packed_ = packed_.subspan(in.pos);
  unpacked_ = Bytes(buffer_).first(out.pos);
  may_have_more_ = !packed_.empty() || out.pos == out.size;
}

}  // namespace pmuprof
