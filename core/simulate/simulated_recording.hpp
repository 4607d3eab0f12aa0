#pragma once

#include "core/emulate/emulator.hpp"
#include "core/plan/record_options.hpp"
#include "core/stream/live_source.hpp"

namespace pmuprof {

/// The events to simulate. Throws UsageError for an option that needs the real CPU.
std::vector<Event> events_to_simulate(const SystemFiles& files, const RecordOptions& options);

/// The source that samples a command's events on a simulated CPU. The kernel, the emulator, the
/// target and the downstream must outlive it.
std::unique_ptr<LiveSource> make_simulated_source(const Kernel& kernel, const Emulator& emulator,
                                                  Target& target, const Downstream& downstream,
                                                  const RecordOptions& options);

}  // namespace pmuprof
