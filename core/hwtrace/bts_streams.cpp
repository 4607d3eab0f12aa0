#include "core/hwtrace/bts_streams.hpp"

#include "arch/x86/bts.hpp"
#include "core/perfdata/records/aux_records.hpp"

namespace pmuprof {
namespace {

/// Reached only if AUX records are missing, and then the bytes stop waiting for them.
constexpr std::size_t kMostWaitingBtsBytes = std::size_t{128} << 20U;
constexpr std::uint64_t kEndOfBtsStream = UINT64_MAX;

/// Without the padding at its end, which may be the recorder's and so no part of the stream.
Bytes trimmed_bts_records(Bytes payload) {
  Bytes records = payload.first(payload.size() / kBtsRecordSize * kBtsRecordSize);
  while (!records.empty() && !decode_bts_record(records.last<kBtsRecordSize>())) {
    records = records.first(records.size() - kBtsRecordSize);
  }
  return records;
}

}  // namespace

void BtsStreams::add_bytes(Record record, Bytes payload) {
  const std::optional<AuxOrigin> origin = parse_aux_origin(record);
  if (!origin) return;
  const auto [offset, time, buffer, tid, cpu] = *origin;
  const Bytes records = trimmed_bts_records(payload);
  Stream& stream = streams_[tid];
  stream.chunks.push_back({.offset = offset, .bytes = {records.begin(), records.end()}});
  stream.received = offset + records.size();
  waiting_bytes_ += records.size();
  deliver(tid, stream, waiting_bytes_ > kMostWaitingBtsBytes ? stream.received : stream.announced);
}

void BtsStreams::announce(const AuxRecord& aux, const SampleId& id) {
  Stream& stream = streams_[id.tid];
  stream.pid = id.pid;
  stream.announced = aux.offset + aux.size;
  if ((aux.flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) != 0) {
    stream.cuts.push_back({.offset = stream.announced, .time = id.time});
  }
  deliver(id.tid, stream, stream.announced);
}

void BtsStreams::finish() {
  for (auto& [tid, stream] : streams_) {
    deliver(tid, stream, kEndOfBtsStream);
    deliver_cuts(tid, stream, kEndOfBtsStream);
  }
}

void BtsStreams::deliver(Tid tid, Stream& stream, std::uint64_t limit) {
  const Pid pid = stream.pid == kNoPid ? Pid{raw(tid)} : stream.pid;
  for (; !stream.chunks.empty(); stream.chunks.pop_front()) {
    Chunk& chunk = stream.chunks.front();
    for (; chunk.used < chunk.bytes.size(); chunk.used += kBtsRecordSize) {
      // Recorders leave out the odd bytes at a wrap, so only a record's end is compared.
      const std::uint64_t end = chunk.offset + chunk.used + kBtsRecordSize;
      deliver_cuts(tid, stream, end);
      if (end > limit) return;
      const auto record =
          decode_bts_record(Bytes(chunk.bytes).subspan(chunk.used).first<kBtsRecordSize>());
      if (!record) continue;
      sink_->on_branch(
          {.from = Address{record->from},
           .to = Address{record->to},
           .prediction = record->predicted ? Prediction::kPredicted : Prediction::kUnknown,
           .pid = pid,
           .tid = tid});
    }
    waiting_bytes_ -= chunk.bytes.size();
  }
  deliver_cuts(tid, stream, stream.received + kBtsRecordSize);
}

void BtsStreams::deliver_cuts(Tid tid, Stream& stream, std::uint64_t before) {
  for (; !stream.cuts.empty() && stream.cuts.front().offset < before; stream.cuts.pop_front()) {
    sink_->on_gap({.cause = GapCause::kTruncated,
                   .pid = stream.pid,
                   .tid = tid,
                   .time = stream.cuts.front().time});
  }
}

}  // namespace pmuprof
