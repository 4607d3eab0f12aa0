#include "core/recorder/recorder.hpp"

#include "core/recorder/capture_source.hpp"
#include "core/simulate/simulated_pmu.hpp"
#include "core/simulate/simulated_recording.hpp"

namespace pmuprof {
namespace {

bool command_runs(const Target& target) {
  return target.kind() == Target::Kind::kCommand && target.running();
}

/// A recording that has failed or reached its limit is no reason to end the user's command.
TargetEnd await_end(Target& target) {
  std::vector<WaitEntry> none;
  while (command_runs(target)) target.wait(none, kSecond);
  return target.finish();
}

void run_source(const Kernel& kernel, Target& target, std::unique_ptr<LiveSource>& source,
                const Downstream& downstream) {
  source->start();
  try {
    downstream.sink->publish();
    while (std::optional<RecordProgress> progress = source->poll()) {
      progress->elapsed = kernel.now() - target.started_at();
      downstream.listener.progress(*progress);
    }
    source->stop();
  } catch (...) {
    source.reset();
    if (command_runs(target)) {
      downstream.listener.notice(
          {WarningCode::kRecordingStopped, "the recording has stopped; the command runs on"});
    }
    await_end(target);
    throw;
  }
}

RecordResult record_simulated(Kernel& kernel, const RecordOptions& options,
                              const Downstream& downstream) {
  const Emulator emulator(kernel, accesses_needed_by(events_to_simulate(kernel, options)));
  const auto make_source = [&](Target& target, const Downstream& out) {
    return make_simulated_source(kernel, emulator, target, out, options);
  };
  return run_recording(kernel, {.command = emulator.emulated(options.target.command)}, make_source,
                       downstream);
}

}  // namespace

RecordResult run_recording(Kernel& kernel, const TargetOptions& target_options,
                           const SourceFactory& make_source, const Downstream& downstream) {
  Warnings noticed;
  Downstream out = downstream;
  out.listener.notice = [&](const Warning& warning) {
    add_warnings(noticed, {warning});
    downstream.listener.notice(warning);
  };
  const std::unique_ptr<SignalCatcher> signals = kernel.catch_signals();
  Target target(kernel, target_options, *signals);
  std::unique_ptr<LiveSource> source = make_source(target, out);
  out.sink->begin(source->plan().info);
  out.stages.begin(source->plan());

  run_source(kernel, target, source, out);
  // A server may run on for days, so its file does not wait for it.
  const std::string limit = command_runs(target) ? source->limit() : "";
  const TargetEnd end = limit.empty() ? await_end(target) : TargetEnd{};

  auto [tally, totals, unstored, error, has_elapsed] = source->finish(end);
  ByteBuffer last_records;
  add_warnings(totals.warnings, out.stages.finish(last_records));
  add_warnings(totals.warnings, end.warnings);
  if (end.status && target.kind() == Target::Kind::kCommand) totals.exit_code = end.exit_code();
  if (!has_elapsed) totals.elapsed = end.elapsed;
  out.sink->write(last_records);
  out.sink->finish(totals);
  if (error) throw Error(*error);

  RecordResult result{.written = {totals.elapsed, tally, out.sink->bytes_written()},
                      .exit_code = end.exit_code(),
                      .stop_signal = end.stop_signal,
                      .warnings = totals.warnings};
  for (const Warning& warning : noticed) std::erase(result.warnings, warning);
  add_warnings(result.warnings, unstored);
  for (const RecordedEvent& event : source->plan().info.events)
    result.event_names.push_back(event.name);
  if (limit.empty()) return result;

  source.reset();
  downstream.listener.notice({WarningCode::kRecordingStopped,
                              limit + ", so the recording is complete; the command runs on"});
  const TargetEnd late = await_end(target);
  result.exit_code = late.exit_code();
  add_warnings(result.warnings, late.warnings);
  return result;
}

RecordResult record(Kernel& kernel, const RecordOptions& options, const Downstream& downstream,
                    const TraceSetup& trace) {
  if (options.simulation) return record_simulated(kernel, options, downstream);
  const RecordOptions resolved = resolve_record_options(kernel, options);
  const auto make_source = [&](Target& target, const Downstream& out) {
    return make_capture_source(kernel, target, out, resolved, trace);
  };
  return run_recording(kernel, resolved.target, make_source, downstream);
}

}  // namespace pmuprof
