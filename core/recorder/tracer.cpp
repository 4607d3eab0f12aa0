#include "core/recorder/tracer.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/emulate/emulated_trace.hpp"
#include "core/hwtrace/branch_record.hpp"
#include "core/probe/emulator_probe.hpp"
#include "core/step/step_source.hpp"

namespace pmuprof {
namespace {

TraceSetup setup_of(const TraceOptions& options, const TraceMethod& method) {
  // Emulation could fill a disk within the hour.
  constexpr std::uint64_t kUsualMostBytes = std::uint64_t{2} << 30;
  return {.notes = method.notes,
          .max_branches = options.max_branches,
          .max_bytes = options.max_bytes.value_or(kUsualMostBytes),
          .fallbacks = method.fallbacks};
}

RecordResult trace_with_hardware(Kernel& kernel, const TraceOptions& options,
                                 const TraceMethod& method, const Downstream& downstream) {
  RecordOptions recording{.target = {.command = options.command},
                          .privilege = Privilege::kUser,
                          .events = {method.event},
                          .period = method.period,
                          .branch_filter = method.branch_filter};
  recording.session.max_bytes = options.max_bytes;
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
    const Error unfit = why_no_emulator(kernel).value_or(Error("it cannot run this command"));
    return choose_trace_method(kernel, request,
                               {{TraceSource::kEmulate, unfit}, {TraceSource::kStep, refusal}});
  } catch (const Error&) {
    throw Error(refusal);
  }
}

/// Only the code that an IFUNC returns is the function, and QEMU shows no registers.
bool is_ifunc_of_c_library(const std::string& name, FunctionFinder& functions) {
  Dl_info library{};
  if (name.empty() || dladdr(stdin, &library) == 0) return false;
  const std::filesystem::path path = library.dli_fname;
  return std::ranges::any_of(
      std::array{path, path.parent_path() / "libm.so.6"}, [&](const auto& file) {
        return std::ranges::any_of(functions.find(file, name), &FunctionEntry::is_resolver);
      });
}

}  // namespace

TraceMethod choose_method_for(Kernel& kernel, const TraceOptions& options,
                              FunctionFinder& functions) {
  TraceMethod method = choose_trace_method(kernel, options.request);
  if (method.notes.source != trace_source::kEmulate) return method;
  try {
    if (is_ifunc_of_c_library(options.request.function, functions))
      throw ifunc_refusal(options.request.function);
    std::ignore = Emulator(kernel, channel::Accesses::kNone).emulated(options.command);
    return method;
  } catch (const Error& refusal) {
    return choose_trace_method(kernel, options.request, {{TraceSource::kEmulate, refusal}});
  }
}

RecordResult trace_command(Kernel& kernel, const TraceOptions& options, TraceMethod method,
                           FunctionFinder& functions, const Downstream& downstream) {
  if (method.notes.source == trace_source::kEmulate) {
    const Emulator emulator(kernel, options.request.function.empty()
                                        ? channel::Accesses::kNone
                                        : channel::Accesses::kOfBranches);
    const auto emulate = [&](Target& target, const Downstream& out) {
      return make_emulated_trace(kernel, emulator, target, out, setup_of(options, method),
                                 functions);
    };
    return run_recording(kernel, {.command = emulator.emulated(options.command)}, emulate,
                         downstream);
  }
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
