#include "core/perfdata/decompressor.hpp"

#include <zstd.h>

#include <new>

#include "core/perfdata/cursor.hpp"
#include "core/perfdata/file_format.hpp"

namespace pmuprof {

Decompressor::Decompressor()
    : context_(ZSTD_createDCtx(), ZSTD_freeDCtx), buffer_(4 * kMaxRecordSize) {
  if (!context_) throw std::bad_alloc();
}

void Decompressor::feed(Record compressed) {
  Cursor in(compressed.body());
  packed_ = compressed.type() == user_record::kCompressed2 ? in.bytes(in.u64()) : in.rest();
  may_have_more_ = true;
  if (!in.ok()) damaged_ = true;
}

std::optional<Record> Decompressor::next() {
  while (!damaged_) {
    if (const std::optional<Record> record = Record::first_of(unpacked_)) {
      unpacked_ = unpacked_.subspan(record->size());
      return record;
    }
    damaged_ = starts_with_impossible_record(unpacked_);
    if (!may_have_more_) break;
    unpack_more();
  }
  return std::nullopt;
}

void Decompressor::unpack_more() {
  if (!unpacked_.empty()) std::memmove(buffer_.data(), unpacked_.data(), unpacked_.size());
  ZSTD_inBuffer in{.src = packed_.data(), .size = packed_.size(), .pos = 0};
  ZSTD_outBuffer out{.dst = buffer_.data(), .size = buffer_.size(), .pos = unpacked_.size()};
  if (ZSTD_isError(ZSTD_decompressStream(context_.get(), &out, &in)) != 0) damaged_ = true;
  packed_ = packed_.subspan(in.pos);
  unpacked_ = Bytes(buffer_).first(out.pos);
  may_have_more_ = !packed_.empty() || out.pos == out.size;
}

}  // namespace pmuprof
