#include "core/hwtrace/memory_decoder.hpp"

#include "core/base/text.hpp"
#include "core/perfdata/records/aux_records.hpp"
#include "core/perfdata/records/cursor.hpp"

namespace pmuprof {
namespace {

bool describes_tasks(Record record) {
  const std::uint32_t type = record.type();
  return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
         type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT;
}

}  // namespace

MemoryDecoder::MemoryDecoder(const RecordingInfo& info, MemorySink& sink)
    : info_(&info), sink_(&sink), timeline_(sink) {
  for (const RecordedEvent& event : info.events) {
    sources_.push_back(memory_source_of(event.attr, info.host));
  }
}

void MemoryDecoder::take(const DecodedRecord& item) {
  const Record record = item.record;
  if (record.is_sample()) {
    take_sample(item);
  } else if (record.type() < user_record::kFirst) {
    take_side_record(item);
  } else if (record.type() == user_record::kAuxtraceInfo) {
    take_aux_info(record);
  } else if (record.type() == user_record::kAuxtrace) {
    if (spe_) spe_->add_bytes(record, item.payload, clock_);
  } else if (const auto clock = parse_time_conversion(record)) {
    clock_ = clock;
  }
}

void MemoryDecoder::take_sample(const DecodedRecord& item) {
  std::optional<MemoryAccess> access =
      access_in(sources_[item.event], info_->events[item.event].attr, item.sample);
  if (!access) return;
  access->event = item.event;
  if (spe_) {
    timeline_.add_access(*access, ThreadEvidence::kStated);
  } else {
    sink_->on_access(*access);
  }
}

void MemoryDecoder::take_aux_info(Record record) {
  Cursor in(record.body());
  if (in.u32() != raw(AuxFormat::Kind::kArmSpe) || spe_) return;
  in.u32();
  // A file that does not name its PMUs still has the type here.
  const std::uint64_t pmu_type = in.u64();
  for (std::size_t event = 0; event < sources_.size(); ++event) {
    const std::uint32_t type = info_->events[event].attr.type;
    if (sources_[event] != MemorySource::kSpe && (type != pmu_type || type < PERF_TYPE_MAX)) {
      continue;
    }
    sources_[event] = MemorySource::kSpe;
    spe_.emplace(*info_, event, timeline_).take_parameters(record);
    return;
  }
}

void MemoryDecoder::take_side_record(const DecodedRecord& item) {
  const Record record = item.record;
  if (!spe_) {
    if (describes_tasks(record)) sink_->on_record(record);
    return;
  }
  const SampleId id = parse_sample_id(info_->events[item.event].attr, record).value_or(SampleId{});
  if (const auto aux = parse_aux(record)) {
    spe_->announce(*aux, id);
  } else if (describes_tasks(record) || parse_switch(record) || parse_itrace_start(record)) {
    timeline_.add_record(record, id);
  }
}

void MemoryDecoder::finish() {
  if (spe_) spe_->finish();
  timeline_.finish();
}

Warnings MemoryDecoder::warnings() const {
  Warnings warnings = spe_ ? spe_->warnings() : Warnings{};
  if (timeline_.guessed() != 0) {
    warnings.push_back(
        {WarningCode::kSpeThreads, count_of(timeline_.guessed(), "SPE sample") +
                                       " may be on the wrong thread: the file has neither "
                                       "context packets nor timed context switches"});
  }
  if (timeline_.late() != 0) {
    warnings.push_back(
        {WarningCode::kOutOfOrder, count_of(timeline_.late(), "SPE sample") +
                                       " came too late to meet their own maps and threads"});
  }
  return warnings;
}

}  // namespace pmuprof
