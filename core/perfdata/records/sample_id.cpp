#include "core/perfdata/records/sample_id.hpp"

#include <algorithm>
#include <bit>

#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

constexpr std::uint64_t kTrailerFromId =
    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
constexpr std::uint64_t kTrailerFromTime = PERF_SAMPLE_TIME | kTrailerFromId;
constexpr std::uint64_t kWholeTrailer = PERF_SAMPLE_TID | kTrailerFromTime;

constexpr std::uint64_t kSampleBeforeTime =
    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
constexpr std::uint64_t kSampleBeforeId = kSampleBeforeTime | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;

std::uint64_t trailer_fields(const perf_event_attr& attr) {
  return attr.sample_id_all != 0 ? attr.sample_type & kWholeTrailer : 0;
}

std::size_t size_of_fields(std::uint64_t fields) {
  return sizeof(std::uint64_t) * static_cast<unsigned>(std::popcount(fields));
}

}  // namespace

std::size_t sample_id_size(const perf_event_attr& attr) {
  return size_of_fields(trailer_fields(attr));
}

std::optional<SampleId> parse_sample_id(const perf_event_attr& attr, Record record) {
  const std::uint64_t fields = trailer_fields(attr);
  if (record.body().size() < size_of_fields(fields)) return std::nullopt;
  Cursor in(record.body().last(size_of_fields(fields)));
  SampleId id;
  if ((fields & PERF_SAMPLE_TID) != 0) {
    id.pid = in.read<Pid>();
    id.tid = in.read<Tid>();
  }
  if ((fields & PERF_SAMPLE_TIME) != 0) id.time = in.u64();
  if ((fields & PERF_SAMPLE_ID) != 0) id.id = in.read<EventId>();
  if ((fields & PERF_SAMPLE_STREAM_ID) != 0) id.stream_id = in.read<EventId>();
  if ((fields & PERF_SAMPLE_CPU) != 0) id.cpu = Cpu{static_cast<std::int32_t>(in.u64())};
  if ((fields & PERF_SAMPLE_IDENTIFIER) != 0) id.id = in.read<EventId>();
  return id;
}

void encode_sample_id(const perf_event_attr& attr, const SampleId& id, RecordBuilder& record) {
  const std::uint64_t fields = trailer_fields(attr);
  if ((fields & PERF_SAMPLE_TID) != 0) record.put(id.pid, id.tid);
  if ((fields & PERF_SAMPLE_TIME) != 0) record.put(id.time);
  if ((fields & PERF_SAMPLE_ID) != 0) record.put(id.id);
  if ((fields & PERF_SAMPLE_STREAM_ID) != 0) record.put(id.stream_id);
  if ((fields & PERF_SAMPLE_CPU) != 0) record.put(id.cpu, std::uint32_t{0});
  if ((fields & PERF_SAMPLE_IDENTIFIER) != 0) record.put(id.id);
}

void replace_sample_id(const perf_event_attr& from, Record record, const perf_event_attr& to,
                       const SampleId& id, ByteBuffer& out) {
  const Bytes body = record.body();
  RecordBuilder copy(out, record.type(), record.misc());
  copy.put_bytes(body.first(body.size() - std::min(body.size(), sample_id_size(from))));
  encode_sample_id(to, id, copy);
  copy.finish();
}

RecordLayout::RecordLayout(const perf_event_attr& attr) {
  const auto place = [&attr](std::uint64_t before_in_sample, std::uint64_t onward_in_trailer) {
    return Place{
        .in_sample = kRecordHeaderSize + size_of_fields(attr.sample_type & before_in_sample),
        .in_trailer = size_of_fields(trailer_fields(attr) & onward_in_trailer)};
  };
  if ((attr.sample_type & PERF_SAMPLE_TIME) != 0)
    time_ = place(kSampleBeforeTime, kTrailerFromTime);
  if ((attr.sample_type & PERF_SAMPLE_IDENTIFIER) != 0) {
    id_ = place(0, PERF_SAMPLE_IDENTIFIER);
  } else if ((attr.sample_type & PERF_SAMPLE_ID) != 0) {
    id_ = place(kSampleBeforeId, kTrailerFromId);
  }
}

}  // namespace pmuprof
