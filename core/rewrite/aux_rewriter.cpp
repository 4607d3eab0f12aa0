#include "core/rewrite/aux_rewriter.hpp"

#include <algorithm>

#include "arch/arm64/spe.hpp"

namespace pmuprof {
namespace {

/// Counts up to `most` BTS records, and cuts `trace` after the last of them. Zeros are padding.
std::uint64_t count_bts_records(Bytes& trace, std::size_t record_size, std::uint64_t most) {
  std::uint64_t count = 0;
  std::size_t used = 0;
  for (std::size_t at = 0; at + record_size <= trace.size() && count < most; at += record_size) {
    const auto from = load<std::uint64_t>(&trace[at]);
    const auto to = load<std::uint64_t>(&trace[at + sizeof from]);
    if (from == 0 && to == 0) continue;
    ++count;
    used = at + record_size;
  }
  trace = trace.first(used);
  return count;
}

}  // namespace

void AuxRewriter::add(AuxChunk chunk) {
  const auto [found, is_new] = buffers_.try_emplace(chunk.event);
  if (is_new) found->second.index = next_index_++;
  found->second.chunks.push_back(std::move(chunk));
}

void AuxRewriter::rewrite(EventId event, AuxRecord record, const SampleId& id, ByteBuffer& out) {
  Buffer unused;
  auto found = buffers_.find(event);
  if (found == buffers_.end() && id.cpu != kAnyCpu) {
    // The events of several threads share the area of a CPU, which goes by its owner's id.
    found = std::ranges::find_if(buffers_, [&id](const auto& entry) {
      return !entry.second.chunks.empty() && entry.second.chunks.front().cpu == id.cpu;
    });
  }
  Buffer& buffer = found == buffers_.end() ? unused : found->second;
  release(buffer, record.offset + record.size, id, out);
  write_record(buffer, record, id, out);
}

void AuxRewriter::close(EventId event, Nanos time, ByteBuffer& out) {
  const auto found = buffers_.find(event);
  if (found == buffers_.end()) return;
  Buffer& buffer = found->second;
  if (!buffer.chunks.empty()) {
    const AuxChunk& last = buffer.chunks.back();
    release(buffer, UINT64_MAX, {.tid = last.tid, .time = time, .cpu = last.cpu}, out);
  }
  buffers_.erase(found);
}

void AuxRewriter::close_all(Nanos time, ByteBuffer& out) {
  while (!buffers_.empty()) close(buffers_.begin()->first, time, out);
}

void AuxRewriter::release(Buffer& buffer, std::uint64_t end, const SampleId& id, ByteBuffer& out) {
  while (!buffer.chunks.empty() && buffer.chunks.front().offset + buffer.taken <= end) {
    const AuxChunk& chunk = buffer.chunks.front();
    std::size_t stop = std::min<std::uint64_t>(chunk.bytes.size(), end - chunk.offset);
    stop -= stop % plan_->aux->format.record_size;
    write_trace(buffer, Bytes(chunk.bytes).first(stop).subspan(buffer.taken), id.time, out);
    buffer.taken = stop;
    if (stop < chunk.bytes.size()) return;
    if (chunk.ends_in_gap) {
      write_record(buffer, {.offset = chunk.offset + stop, .flags = PERF_AUX_FLAG_TRUNCATED}, id,
                   out);
    }
    buffer.chunks.pop_front();
    buffer.taken = 0;
  }
}

void AuxRewriter::write_trace(Buffer& buffer, Bytes trace, Nanos time, ByteBuffer& out) {
  const AuxFormat& format = plan_->aux->format;
  if (format.kind == AuxFormat::Kind::kIntelBts) {
    tally_->branches +=
        count_bts_records(trace, format.record_size, plan_->max_branches - tally_->branches);
  } else {
    for (SpeReader reader(trace); reader.next();) ++tally_->samples;
  }
  if (trace.empty()) return;
  const AuxChunk& chunk = buffer.chunks.front();
  encode_aux_trace(format, {chunk.offset + buffer.taken, time, buffer.index, chunk.tid, chunk.cpu},
                   trace, out);
  buffer.in_gap = false;
}

void AuxRewriter::write_record(Buffer& buffer, AuxRecord record, SampleId id, ByteBuffer& out) {
  if (tally_->branches == plan_->max_branches) return;
  constexpr std::uint64_t kGapFlags = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL;
  if (buffer.in_gap) record.flags &= ~kGapFlags;  // It is the same gap.
  if ((record.flags & kGapFlags) != 0) {
    buffer.in_gap = true;
    ++tally_->truncations;
    ++tally_->gaps;
  }
  const std::size_t event = plan_->groups[plan_->aux->group].first_file_event;
  id.id = file_event_id(event);
  encode_record(plan_->info.events[event].attr, record, id, out);
}

}  // namespace pmuprof
