#include "core/perfdata/read/record_tally.hpp"

#include <array>

#include "core/base/text.hpp"
#include "core/perfdata/records/cursor.hpp"
#include "core/perfdata/records/side_records.hpp"

namespace pmuprof {
namespace {

struct StoredTraceKind {
  std::string_view name;
  bool is_decoded = false;
};

StoredTraceKind stored_trace_kind(std::uint32_t number) {
  constexpr std::array<StoredTraceKind, 7> kKinds{{{"hardware"},
                                                   {"Intel PT"},
                                                   {"Intel BTS", true},
                                                   {"CoreSight"},
                                                   {"Arm SPE", true},
                                                   {"s390 CPU-MF"},
                                                   {"HiSilicon PTT"}}};
  return kKinds[number < kKinds.size() ? number : 0];
}

}  // namespace

void RecordTally::add_side_record(const DecodedRecord& item) {
  const Record record = item.record;
  if (record.type() == PERF_RECORD_THROTTLE) ++throttles;
  if (record.type() == user_record::kAuxtraceInfo) trace_kind = Cursor(record.body()).u32();
  trace_bytes += item.payload.size();
  if (const auto lost = parse_lost(record)) lost_in_rings += lost->count;
  if (const auto lost = parse_lost_samples(record))
    (item.time != 0 ? lost_in_hardware : lost_recounted) += lost->count;
}

std::string_view RecordTally::trace_name() const {
  return trace_bytes != 0 ? stored_trace_kind(trace_kind).name : "";
}

Warnings RecordTally::warnings() const {
  Warnings warnings;
  const auto warn = [&](WarningCode code, std::uint64_t count, const char* noun, const char* rest) {
    if (count != 0) warnings.push_back({code, count_of(count, noun) + rest});
  };
  warn(WarningCode::kLostRecords, lost(), "record",
       " lost while recording; use larger rings (-m) or a lower rate (-F)");
  if (const auto late = skipped_ticks_warning(skipped_ticks, samples)) warnings.push_back(*late);
  warn(WarningCode::kSkippedRecords, skipped, "sample", " skipped: damaged, or of no known event");
  warn(WarningCode::kOutOfOrder, out_of_order, "record", " came too late to be put in time order");
  warn(WarningCode::kGuestSamples, guest_samples, "sample",
       " fell in virtual machines, whose functions are not named");
  if (trace_bytes != 0 && !stored_trace_kind(trace_kind).is_decoded) {
    warnings.push_back({WarningCode::kUndecodedTrace,
                        human_bytes(trace_bytes) + " of " + std::string(trace_name()) +
                            " trace is not decoded; `perf script` can do that"});
  }
  return warnings;
}

}  // namespace pmuprof
