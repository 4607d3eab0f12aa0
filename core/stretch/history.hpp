#pragma once

#include <cstdint>
#include <vector>

#include "core/perfdata/info/recording_info.hpp"
#include "core/perfdata/records/sample.hpp"
#include "core/stretch/task_ledger.hpp"

namespace pmuprof {

/// Parses a sample of one of our own recordings if it has running totals, and returns its event.
const RecordedEvent* parse_reading_sample(const RecordingInfo& info, Record record, Sample& sample);

/// What a file has to know about the part of a recording that came before it.
struct History {
  TaskLedger tasks;
  std::vector<std::uint64_t> running_totals;  ///< By event, as in the last sample that read it.
  RecordingTotals totals;                     ///< At the last cut.

  void apply(const RecordingInfo& info, Bytes records);
};

/// What came after `before`. Both count from the recording's start.
RecordingTotals totals_since(const RecordingTotals& before, RecordingTotals totals);

}  // namespace pmuprof
