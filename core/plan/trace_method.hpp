// Which source a branch trace comes from on this machine, and how it is opened.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/perfdata/info/recording_info.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

enum class TraceSource : std::uint8_t { kAuto, kBts, kStep, kLbr, kBranches };

struct TraceRequest {
  TraceSource source = TraceSource::kAuto;
  std::optional<std::uint64_t> period;  ///< Sample every Nth branch.
  std::string function;
};

struct TraceMethod {
  TraceNotes notes;
  /// What to record; nothing for stepping.
  std::string event;
  std::optional<std::uint64_t> period;  ///< Without one, it samples at the usual frequency.
  std::uint64_t branch_filter = 0;
  bool uses_aux_area = false;
  Warnings fallbacks;
};

/// Tries the source that was asked for, or each one, the best first. Throws why none works.
/// `step_refusal` is for when stepping has been tried and has failed.
TraceMethod choose_trace_method(Kernel& kernel, const TraceRequest& request,
                                const std::optional<Error>& step_refusal = {});

}  // namespace pmuprof
