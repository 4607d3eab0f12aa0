// Which source a branch trace comes from on this machine, and how it is opened.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/perfdata/info/recording_info.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

enum class TraceSource : std::uint8_t { kAuto, kBts, kEmulate, kStep, kLbr, kBranches };

struct TraceRequest {
  TraceSource source = TraceSource::kAuto;
  std::optional<std::uint64_t> period;  ///< Sample every Nth branch.
  std::string function;
};

struct TraceMethod {
  TraceNotes notes;
  /// What to record; nothing for emulation or stepping.
  std::string event;
  std::optional<std::uint64_t> period;  ///< Without one, it samples at the usual frequency.
  std::uint64_t branch_filter = 0;
  bool uses_aux_area = false;
  Warnings fallbacks;
};

/// Tries the source that was asked for, or each one, the best first. Throws why none works.
/// `refusals` are of sources that have been found not to work for this command.
TraceMethod choose_trace_method(Kernel& kernel, const TraceRequest& request,
                                const std::map<TraceSource, Error>& refusals = {});

}  // namespace pmuprof
