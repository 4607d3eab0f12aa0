// Encoders for the records that pmuprof reads but never makes.
#pragma once

#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {

inline void encode_record(const perf_event_attr& attr, const LostSamplesRecord& lost,
                          const SampleId& id, ByteBuffer& out) {
  RecordBuilder record(out, PERF_RECORD_LOST_SAMPLES, 0);
  record.put(lost);
  encode_sample_id(attr, id, record);
  record.finish();
}

inline void encode_record(const perf_event_attr& attr, const ItraceStartRecord& start,
                          const SampleId& id, ByteBuffer& out) {
  RecordBuilder record(out, PERF_RECORD_ITRACE_START, 0);
  record.put(start);
  encode_sample_id(attr, id, record);
  record.finish();
}

inline void encode_record(const perf_event_attr& attr, const SwitchRecord& change,
                          const SampleId& id, ByteBuffer& out) {
  std::uint16_t misc = change.is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0;
  if (change.is_preempted) misc |= PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
  RecordBuilder record(out, change.is_cpu_wide ? PERF_RECORD_SWITCH_CPU_WIDE : PERF_RECORD_SWITCH,
                       misc);
  if (change.is_cpu_wide) record.put(change.other_pid, change.other_tid);
  encode_sample_id(attr, id, record);
  record.finish();
}

}  // namespace pmuprof
