// The envelope that every record of a ring or a file has.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/bytes.hpp"

namespace pmuprof {

/// The record types that recorders add to the kernel's. They carry no time and no event id.
namespace user_record {
inline constexpr std::uint32_t kFirst = 64;
inline constexpr std::uint32_t kAttr = 64;
inline constexpr std::uint32_t kEventType = 65;  ///< Obsolete; it carries our metadata.
inline constexpr std::uint32_t kTracingData = 66;
inline constexpr std::uint32_t kBuildId = 67;
inline constexpr std::uint32_t kFinishedRound = 68;
inline constexpr std::uint32_t kAuxtraceInfo = 70;
inline constexpr std::uint32_t kAuxtrace = 71;
inline constexpr std::uint32_t kThreadMap = 73;
inline constexpr std::uint32_t kCpuMap = 74;
inline constexpr std::uint32_t kStatConfig = 75;
inline constexpr std::uint32_t kStat = 76;
inline constexpr std::uint32_t kStatRound = 77;
inline constexpr std::uint32_t kEventUpdate = 78;
inline constexpr std::uint32_t kFeature = 80;
inline constexpr std::uint32_t kCompressed = 81;
inline constexpr std::uint32_t kCompressed2 = 83;
}  // namespace user_record

/// PERF_RECORD_CALLCHAIN_DEFERRED, which all but the latest headers lack.
inline constexpr std::uint32_t kDeferredCallchainRecord = 22;

constexpr bool is_guest_mode(unsigned cpu_mode) {
  return cpu_mode == PERF_RECORD_MISC_GUEST_KERNEL || cpu_mode == PERF_RECORD_MISC_GUEST_USER;
}

inline constexpr std::size_t kRecordHeaderSize = sizeof(perf_event_header);
inline constexpr std::size_t kMaxRecordSize = 65528;

/// `size`, rounded up to whole 8-byte words.
constexpr std::size_t padded_size(std::size_t size) { return (size + 7) / 8 * 8; }

/// A view of one whole record, header included.
class Record {
 public:
  Record() = default;
  /// `bytes` is exactly one record.
  explicit Record(Bytes bytes) : bytes_(bytes) {}

  /// The record that `bytes` starts with; nothing if it is cut short or smaller than a header.
  static std::optional<Record> first_of(Bytes bytes) {
    if (bytes.size() < kRecordHeaderSize) return std::nullopt;
    const std::size_t size = load<perf_event_header>(bytes.data()).size;
    if (size < kRecordHeaderSize || size > bytes.size()) return std::nullopt;
    return Record(bytes.first(size));
  }

  [[nodiscard]] std::uint32_t type() const { return header().type; }
  [[nodiscard]] std::uint16_t misc() const { return header().misc; }
  [[nodiscard]] bool is_sample() const { return type() == PERF_RECORD_SAMPLE; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] Bytes body() const { return bytes_.subspan(kRecordHeaderSize); }

 private:
  [[nodiscard]] perf_event_header header() const { return load<perf_event_header>(bytes_.data()); }

  Bytes bytes_;
};

/// Calls `visit(Record)` for each whole record of `bytes`.
template <typename Visit>
void for_each_record(Bytes bytes, Visit visit) {
  while (const std::optional<Record> record = Record::first_of(bytes)) {
    visit(*record);
    bytes = bytes.subspan(record->size());
  }
}

/// Appends one record to a buffer, field by field.
class RecordBuilder {
 public:
  RecordBuilder(ByteBuffer& out, std::uint32_t type, std::uint16_t misc);

  template <typename... Fields>
  void put(const Fields&... fields) {
    (append(*out_, bytes_of(fields)), ...);
  }
  void put_bytes(Bytes bytes) { append(*out_, bytes); }
  /// The text, a NUL, and padding.
  void put_text(std::string_view text);
  /// Zeros, up to a multiple of 8 bytes.
  void pad();
  /// Pads the record and sets its size. If it is too long, takes it back and throws Error.
  void finish();

 private:
  ByteBuffer* out_;
  std::size_t start_;
};

}  // namespace pmuprof
