#include "core/stream/stage_chain.hpp"

#include <algorithm>

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

void StageChain::begin(const RecordPlan& plan) const {
  for (Stage* const stage : stages_) stage->begin(plan);
}

void StageChain::on_early_mmaps(Bytes records) const {
  for_each_record(records, [this](Record record) {
    if (record.type() != PERF_RECORD_MMAP2) return;
    const std::optional<MmapRecord> map = parse_mmap(record);
    if (!map || map->is_data) return;
    for (Stage* const stage : stages_) stage->on_early_mmap(*map);
  });
}

ByteBuffer StageChain::correction_of(const perf_event_attr& attr, Record record) const {
  ByteBuffer encoded;
  const std::optional<MmapRecord> map = parse_mmap(record);
  if (!map || map->is_data || map->cpu_mode != PERF_RECORD_MISC_USER) return encoded;
  for (Stage* const stage : stages_) {
    if (const std::optional<MmapRecord> correction = stage->correct_map(*map)) {
      encode_record(attr, *correction, parse_sample_id(attr, record).value_or(SampleId{}), encoded);
      on_early_mmaps(encoded);
      break;
    }
  }
  return encoded;
}

void StageChain::on_record(Record record) const {
  for (Stage* const stage : stages_) stage->on_record(record);
}

bool StageChain::on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& out) const {
  return std::ranges::all_of(stages_,
                             [&](Stage* stage) { return stage->on_sample(attr, sample, out); });
}

void StageChain::on_batch_end(ByteBuffer& out) const {
  for (Stage* const stage : stages_) stage->on_batch_end(out);
}

void StageChain::on_cut(ByteBuffer& out) const {
  for (Stage* const stage : stages_) stage->on_cut(out);
}

Warnings StageChain::finish(ByteBuffer& out) const {
  Warnings warnings;
  for (Stage* const stage : stages_) add_warnings(warnings, stage->finish(out));
  return warnings;
}

void StageChain::process(const perf_event_attr& attr, Bytes records, ByteBuffer& out) const {
  for_each_record(records, [&](Record record) {
    if (!record.is_sample()) {
      const ByteBuffer correction = correction_of(attr, record);
      on_record(record);
      append(out, record.bytes());
      if (!correction.empty()) on_record(Record(correction));
      append(out, correction);
    } else if (Sample sample; parse_sample(attr, record, sample) && on_sample(attr, sample, out)) {
      encode_sample(attr, sample, out);
    }
  });
}

}  // namespace pmuprof
