// The lifecycle of every recording: source -> stages -> sink.
#pragma once

#include <functional>
#include <memory>

#include "core/plan/record_plan.hpp"
#include "core/stream/live_source.hpp"

namespace pmuprof {

struct RecordResult {
  RecordProgress written;
  std::vector<std::string> event_names;
  int exit_code = 0;
  int stop_signal = 0;  ///< The one that ended it, if any did.
  Warnings warnings;    ///< Those that the listener has not had.
};

/// If it throws, the command has not run, and the stages and the sink are untouched.
using SourceFactory = std::function<std::unique_ptr<LiveSource>(Target&, const Downstream&)>;

/// Records the target from any source, and returns when it has ended.
RecordResult run_recording(Kernel& kernel, const TargetOptions& target_options,
                           const SourceFactory& make_source, const Downstream& downstream);

/// Records from perf events, or from a simulated CPU if the options ask for one.
RecordResult record(Kernel& kernel, const RecordOptions& options, const Downstream& downstream,
                    const TraceSetup& trace = {});

}  // namespace pmuprof
