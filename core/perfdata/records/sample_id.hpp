// Who made a record and when: the trailer of the kernel's records other than samples.
#pragma once

#include <linux/perf_event.h>

#include <cstring>
#include <optional>

#include "core/base/ids.hpp"
#include "core/perfdata/records/record.hpp"

namespace pmuprof {

struct SampleId {
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Nanos time = 0;
  EventId id{};  ///< Both IDENTIFIER and ID.
  EventId stream_id{};
  Cpu cpu = kAnyCpu;
};

/// 0 without `sample_id_all`.
std::size_t sample_id_size(const perf_event_attr& attr);
/// The trailer of a record that is no sample; nothing if the record is too short for one.
std::optional<SampleId> parse_sample_id(const perf_event_attr& attr, Record record);
void encode_sample_id(const perf_event_attr& attr, const SampleId& id, RecordBuilder& record);
/// Appends a copy of `record`, of any type but a sample, with its trailer under `from` replaced by
/// `id` under `to`.
void replace_sample_id(const perf_event_attr& from, Record record, const perf_event_attr& to,
                       const SampleId& id, ByteBuffer& out);

/// Finds the time and the event id in any of the kernel's records without parsing it.
class RecordLayout {
 public:
  RecordLayout() = default;
  explicit RecordLayout(const perf_event_attr& attr);

  /// 0 if the record has none.
  [[nodiscard]] Nanos time(Record record) const { return word(record, time_); }
  /// 0 if the record has none.
  [[nodiscard]] EventId id(Record record) const { return EventId{word(record, id_)}; }
  /// For the bytes of a sample that has a time.
  void set_sample_time(std::span<std::byte> sample, Nanos time) const {
    std::memcpy(&sample[time_.in_sample], &time, sizeof time);
  }

 private:
  /// In bytes, from a sample's start and from a trailer's end. 0 means absent.
  struct Place {
    std::size_t in_sample = 0;
    std::size_t in_trailer = 0;
  };

  static std::uint64_t word(Record record, Place place) {
    const std::size_t at = record.is_sample() ? place.in_sample : record.size() - place.in_trailer;
    if (at < kRecordHeaderSize || at > record.size() - sizeof(std::uint64_t)) return 0;
    return load<std::uint64_t>(record.bytes().data() + at);
  }

  Place time_;
  Place id_;
};

}  // namespace pmuprof
