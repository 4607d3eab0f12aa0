#include "core/recorder/tracer.hpp"

#include "core/hwtrace/branch_record.hpp"
#include "core/step/step_source.hpp"

namespace pmuprof {
namespace {

TraceSetup setup_of(const TraceOptions& options, const TraceMethod& method) {
  return {
      .notes = method.notes, .max_branches = options.max_branches, .fallbacks = method.fallbacks};
}

RecordResult trace_with_hardware(Kernel& kernel, const TraceOptions& options,
                                 const TraceMethod& method, const Downstream& downstream) {
  RecordOptions recording{.target = {.command = options.command},
                          .privilege = Privilege::kUser,
                          .events = {method.event},
                          .period = method.period,
                          .branch_filter = method.branch_filter};
  TraceSetup setup = setup_of(options, method);
  (method.uses_aux_area ? setup.aux_pages : recording.ring_pages) = options.buffer_pages;
  if (method.notes.source == trace_source::kBts) {
    downstream.listener.notice(
        {WarningCode::kSlowSource,
         "BTS slows the program many times over and writes a record for each branch; "
         "--max-branches bounds both"});
  }
  return record(kernel, recording, downstream, setup);
}

/// If no other source works, the error to show is what kept stepping from starting.
TraceMethod method_after_stepping(Kernel& kernel, const TraceRequest& request,
                                  const Error& refusal) {
  try {
    return choose_trace_method(kernel, request, refusal);
  } catch (const Error&) {
    throw Error(refusal);
  }
}

}  // namespace

RecordResult trace_command(Kernel& kernel, const TraceOptions& options, FunctionFinder& functions,
                           const Downstream& downstream) {
  TraceMethod method = choose_trace_method(kernel, options.request);
  if (method.notes.source == trace_source::kStep) {
    bool attached = false;
    const auto attach = [&](Target& target, const Downstream& out) {
      auto source = make_step_source(kernel, target, out, setup_of(options, method), functions);
      attached = true;
      return source;
    };
    try {
      return run_recording(kernel, {.command = options.command}, attach, downstream);
    } catch (const LaunchError&) {
      throw;
    } catch (const Error& refusal) {
      if (attached) throw;
      method = method_after_stepping(kernel, options.request, refusal);
    }
  }
  return trace_with_hardware(kernel, options, method, downstream);
}

}  // namespace pmuprof
