// What a recorder notes about the machine.
#pragma once

#include <span>

#include "core/base/bytes.hpp"
#include "core/perfdata/info/recording_info.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

/// Everything but the command line.
HostInfo describe_host(const Kernel& kernel);

/// For RecordingInfo::clock, when the attrs use CLOCK_MONOTONIC.
ClockReference read_clock_reference(const Kernel& kernel);

/// For RecordingInfo::tracing_data: the formats of the tracepoints among `events`, from tracefs.
/// Empty if there are none. Throws Error if a format cannot be read.
ByteBuffer collect_tracing_data(const SystemFiles& files, std::span<const RecordedEvent> events);

}  // namespace pmuprof
