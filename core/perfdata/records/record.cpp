#include "core/perfdata/records/record.hpp"

#include <string>

#include "core/base/error.hpp"

namespace pmuprof {

RecordBuilder::RecordBuilder(ByteBuffer& out, std::uint32_t type, std::uint16_t misc)
    : out_(&out), start_(out.size()) {
  put(perf_event_header{.type = type, .misc = misc, .size = 0});
}

void RecordBuilder::put_text(std::string_view text) {
  put_bytes(std::as_bytes(std::span(text)));
  put('\0');
  pad();
}

void RecordBuilder::pad() { out_->resize(start_ + padded_size(out_->size() - start_)); }

void RecordBuilder::finish() {
  pad();
  const std::size_t size = out_->size() - start_;
  if (size > kMaxRecordSize) {
    out_->resize(start_);
    throw Error("a record of " + std::to_string(size) + " bytes is too long for a recording");
  }
  store(out_->data() + start_ + offsetof(perf_event_header, size),
        static_cast<std::uint16_t>(size));
}

}  // namespace pmuprof
