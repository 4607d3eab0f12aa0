#include "core/recorder/tracer.hpp"

#include <utility>

#include "core/hwtrace/branch_record.hpp"
#include "core/recorder/recorder.hpp"
#include "core/step/step_trace.hpp"

namespace pmuprof {
namespace {

TraceProgress as_trace_progress(const RecordProgress& progress) {
  return {progress.elapsed, progress.tally.branches, progress.tally.gaps, progress.bytes};
}

TraceProgress as_trace_progress(const StepProgress& progress) {
  return {progress.elapsed, progress.branches, progress.gaps, progress.bytes};
}

TraceResult trace_with_hardware(Kernel& kernel, const TraceOptions& options,
                                const TraceMethod& method, const TraceListener& listener) {
  RecordOptions recording{.target = {.command = options.command},
                          .privilege = Privilege::kUser,
                          .events = {method.event},
                          .period = method.period,
                          .branch_filter = method.branch_filter,
                          .output = options.output,
                          .command_line = options.command_line,
                          .trace = method.notes,
                          .max_branches = options.max_branches,
                          .fallbacks = method.fallbacks};
  (method.uses_aux_area ? recording.aux_pages : recording.ring_pages) = options.buffer_pages;
  if (method.notes.source == trace_source::kBts) {
    listener.notice({WarningCode::kSlowSource,
                     "BTS slows the program many times over and writes a record for each branch; "
                     "--max-branches bounds both"});
  }
  const RecordResult result = record(
      kernel, recording,
      {listener.notice,
       [&](const RecordProgress& progress) { listener.progress(as_trace_progress(progress)); }},
      options.stages);
  return {as_trace_progress(result.written), result.exit_code, result.warnings};
}

/// Sets `started` once ptrace is known to work.
TraceResult trace_by_stepping(Kernel& kernel, const TraceOptions& options,
                              const TraceMethod& method, FunctionFinder& functions,
                              const TraceListener& listener, bool& started) {
  const StepOptions stepping{.command = options.command,
                             .output = options.output,
                             .function = options.request.function,
                             .max_branches = options.max_branches.value_or(0),
                             .command_line = options.command_line,
                             .warnings = method.fallbacks,
                             .stages = options.stages};
  const auto notice = [&](const Warning& warning) {
    if (!std::exchange(started, true)) {
      for (const Warning& fallback : method.fallbacks) listener.notice(fallback);
    }
    listener.notice(warning);
  };
  const StepResult result =
      step_trace(kernel, stepping, functions, {notice, [&](const StepProgress& progress) {
                                                 listener.progress(as_trace_progress(progress));
                                               }});
  return {as_trace_progress(result.written), result.exit_code, result.warnings};
}

/// If no other source works, what kept stepping from starting is the thing to cure.
TraceMethod method_after_stepping(Kernel& kernel, const TraceRequest& request,
                                  const Error& refusal) {
  try {
    return choose_trace_method(kernel, request, refusal);
  } catch (const Error&) {
    throw Error(refusal);
  }
}

}  // namespace

TraceResult trace_command(Kernel& kernel, const TraceOptions& options, FunctionFinder& functions,
                          const TraceListener& listener) {
  TraceMethod method = choose_trace_method(kernel, options.request);
  if (method.notes.source == trace_source::kStep) {
    bool started = false;
    try {
      return trace_by_stepping(kernel, options, method, functions, listener, started);
    } catch (const LaunchError&) {
      throw;
    } catch (const Error& refusal) {
      if (started) throw;
      method = method_after_stepping(kernel, options.request, refusal);
    }
  }
  return trace_with_hardware(kernel, options, method, listener);
}

}  // namespace pmuprof
