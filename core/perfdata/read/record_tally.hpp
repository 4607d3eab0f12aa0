#pragma once

#include <algorithm>
#include <cstdint>

#include "core/perfdata/info/timer_ticks.hpp"
#include "core/perfdata/read/reader.hpp"

namespace pmuprof {

/// Counts what a recording holds and what it admits to missing.
struct RecordTally {
  std::uint64_t samples = 0;
  std::uint64_t guest_samples = 0;
  std::uint64_t throttles = 0;
  std::uint64_t lost_in_rings = 0;
  std::uint64_t lost_in_hardware = 0;
  /// perf ends a file with untimed LOST_SAMPLES records that count the rings' losses over again.
  std::uint64_t lost_recounted = 0;
  std::uint64_t skipped_ticks = 0;  ///< The recount has these too, though they are in samples.
  std::uint64_t skipped = 0;
  std::uint64_t out_of_order = 0;
  std::uint32_t trace_kind = 0;  ///< As AUXTRACE_INFO numbers them.
  std::uint64_t trace_bytes = 0;

  void add_sample(const Sample& sample, std::span<const Nanos> timer_periods) {
    if (!timer_periods.empty() && sample.period != timer_periods.front())
      skipped_ticks += ticks_in(sample.period, timer_periods).count - 1;
    ++samples;
    if (is_guest_mode(sample.cpu_mode())) ++guest_samples;
  }
  void add_side_record(const DecodedRecord& item);

  [[nodiscard]] std::uint64_t lost() const {
    return std::max(lost_in_rings + lost_in_hardware,
                    lost_recounted - std::min(lost_recounted, skipped_ticks));
  }
  /// "Intel PT" and so on; empty if there is no trace.
  [[nodiscard]] std::string_view trace_name() const;
  [[nodiscard]] Warnings warnings() const;
};

}  // namespace pmuprof
