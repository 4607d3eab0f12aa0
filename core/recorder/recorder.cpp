#include "core/recorder/recorder.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/capture/access_filter.hpp"
#include "core/capture/capture.hpp"
#include "core/capture/cures.hpp"
#include "core/capture/drain_pace.hpp"
#include "core/capture/pipeline.hpp"
#include "core/perfdata/info/timer_ticks.hpp"
#include "core/process/synthesis.hpp"

namespace pmuprof {
namespace {

void describe_aux_format(const RecordPlan& plan, const Capture& capture, Writer& writer) {
  if (!plan.aux) return;
  ByteBuffer records;
  const std::optional<TimeConversion> clock = capture.time_conversion();
  if (clock && !plan.tracker.attr.use_clockid) encode_time_conversion(*clock, records);
  encode_aux_format(plan.aux->format, records);
  writer.write(records);
}

void write_description(Bytes records, const Stages& stages, Writer& writer) {
  for (Stage* const stage : stages) {
    for_each_record(records, [stage](Record record) { stage->on_record(record); });
  }
  writer.write(records);
}

Warnings finish_stages(const Stages& stages, Writer& writer) {
  Warnings warnings;
  ByteBuffer records;
  for (Stage* const stage : stages) add_warnings(warnings, stage->finish(records));
  writer.write(records);
  return warnings;
}

std::unique_ptr<Sink> sink_for(const RecordOptions& options) {
  std::unique_ptr<Sink> sink =
      options.output == "-" ? make_pipe_sink(STDOUT_FILENO) : make_file_sink(options.output);
  if (!options.compression_level) return sink;
  return make_compressing_sink(std::move(sink), static_cast<int>(*options.compression_level));
}

/// Writes the kernel's maps, if any sample can be in the kernel.
void describe_kernel(const Kernel& kernel, const RecordPlan& plan, const Stages& stages,
                     Writer& writer) {
  const auto sees_kernel = [](const RecordedEvent& event) { return !event.attr.exclude_kernel; };
  if (std::ranges::none_of(plan.info.events, sees_kernel)) return;
  ByteBuffer records;
  Synthesizer(kernel, plan.info.events.front().attr, {.id = file_event_id(0)}).add_kernel(records);
  write_description(records, stages, writer);
}

/// Writes the threads and maps that were there before the events, draining the rings meanwhile.
Warnings describe_processes(const Kernel& kernel, const RecordPlan& plan, const Target& target,
                            const Stages& stages, Writer& writer,
                            const std::function<void()>& keep_draining) {
  Synthesizer synthesizer(kernel, plan.info.events.front().attr,
                          {.id = file_event_id(0), .data_maps = plan.tracker.attr.mmap_data != 0});
  std::size_t unreadable = 0;
  for (const Pid pid : target.running_processes()) {
    ByteBuffer records;
    if (synthesizer.add_process(pid, records) == Synthesized::kWithoutMaps) ++unreadable;
    write_description(records, stages, writer);
    keep_draining();
  }
  if (unreadable == 0) return {};
  return {{WarningCode::kMapsUnreadable,
           fmt::format("the maps of {} may not be read, so their functions will have no names; "
                       "run as root to get them",
                       count_of(unreadable, "running process"))}};
}

/// A report finds these in the records, so the file need not store them.
Warnings loss_warnings(const Tally& tally, const std::string& cure) {
  Warnings warnings;
  if (tally.lost > 0) {
    const double share =
        100 * static_cast<double>(tally.lost) / static_cast<double>(tally.lost + tally.samples);
    warnings.push_back(
        {WarningCode::kLostRecords,
         fmt::format("{} lost ({:.1f}%){}", count_of(tally.lost, "record"), share, cure)});
  }
  if (tally.truncations > 0) {
    warnings.push_back({WarningCode::kTraceTruncated,
                        "the hardware trace has " + count_of(tally.truncations, "gap")});
  }
  if (tally.throttles > 0) {
    warnings.push_back(
        {WarningCode::kThrottled, fmt::format("the kernel paused sampling {}; sample less often, "
                                              "or raise kernel.perf_event_max_sample_rate",
                                              count_of(tally.throttles, "time"))});
  }
  return warnings;
}

/// The same for a branch trace, whose rate is not the user's to choose.
Warnings gap_warnings(const Tally& tally, const RecordPlan& plan, const Capture& capture) {
  Warnings warnings;
  const std::string cure =
      capture.memory_is_short() ? "allow larger buffers (ulimit -l)" : "use larger buffers (-m)";
  if (tally.lost > 0) {
    const bool in_batches = plan.groups.front().samples_bts;
    warnings.push_back({WarningCode::kLostRecords,
                        fmt::format("{} lost{}; {}", count_of(tally.lost, "record"),
                                    in_batches ? ", each up to 2,560 branches" : "", cure)});
  }
  if (tally.truncations > 0) {
    warnings.push_back(
        {WarningCode::kTraceTruncated,
         fmt::format("the trace has {}, where a thread had just started or its buffer "
                     "was full; for the latter, {}",
                     count_of(tally.truncations, "gap"), cure)});
  }
  if (tally.throttles > 0) {
    warnings.push_back(
        {WarningCode::kThrottled, fmt::format("the kernel paused sampling {}; a longer period "
                                              "(-c) would cover the run evenly",
                                              count_of(tally.throttles, "time"))});
  }
  return warnings;
}

/// What a trace's records cannot show.
Warnings trace_caveats(const Tally& tally, const RecordPlan& plan) {
  Warnings warnings;
  if (tally.branches == plan.max_branches) {
    warnings.push_back(
        {WarningCode::kMaxBranches, fmt::format("the trace ends at {}; the command ran on",
                                                count_of(tally.branches, "branch"))});
  }
  if (tally.execs > 1 && (plan.aux || plan.groups.front().samples_bts)) {
    warnings.push_back({WarningCode::kTraceSpansExec,
                        "BTS records have no time of their own, so the last branches before an "
                        "exec may get the next program's names"});
  }
  return warnings;
}

Warnings multiplexing_warnings(const RecordPlan& plan, const RecordingTotals& totals) {
  Warnings warnings;
  double lowest = 1;
  for (std::size_t event = 0; event < totals.counts.size(); ++event) {
    const std::optional<FinalCount>& count = totals.counts[event];
    if (!count || count->running == count->enabled || is_clock(plan.info.events[event].attr))
      continue;
    if (count->running == 0) {
      warnings.push_back(
          {WarningCode::kNeverRan, plan.info.events[event].name +
                                       " never got a counter; record for longer, or fewer events"});
    } else {
      lowest = std::min(lowest,
                        static_cast<double>(count->running) / static_cast<double>(count->enabled));
    }
  }
  if (lowest < 1) {
    warnings.push_back(
        {WarningCode::kMultiplexed, fmt::format("events shared the counters, some running for "
                                                "only {:.0f}% of the time; weights are scaled",
                                                100 * lowest)});
  }
  return warnings;
}

/// A recording that has failed or reached its limit is no reason to end the user's command.
void let_command_finish(Target& target, const RecordListener& listener, bool failed) {
  if (target.kind() != Target::Kind::kCommand || !target.running()) return;
  if (failed)
    listener.notice(
        {WarningCode::kRecordingStopped, "the recording has stopped; the command runs on"});
  std::vector<WaitEntry> none;
  while (target.running()) target.wait(none, kSecond);
}

}  // namespace

RecordResult record(Kernel& kernel, const RecordOptions& options, const RecordListener& listener,
                    const Stages& later_stages) {
  AccessFilter access_filter;
  Stages stages = later_stages;
  stages.insert(stages.begin(), &access_filter);
  const std::unique_ptr<SignalCatcher> signals = kernel.catch_signals();
  Target target(kernel, options.target, *signals);
  const RecordPlan plan = plan_recording(kernel, options, target);
  Writer writer(sink_for(options), plan.info);
  for (Stage* const stage : stages) stage->begin(plan);
  describe_kernel(kernel, plan, stages, writer);
  for (const Warning& warning : plan.info.plan->warnings) listener.notice(warning);
  Capture capture(kernel, plan, target);
  describe_aux_format(plan, capture, writer);

  // Events start first: a map made between the description and the start would be in neither.
  capture.enable();
  std::vector<Batch> early;
  Warnings warnings = describe_processes(kernel, plan, target, stages, writer,
                                         [&] { early.push_back(capture.drain()); });
  writer.flush();
  target.start();
  writer.publish();

  Pipeline pipeline(plan, writer, Pipeline::kQueueBytes, stages);
  for (Batch& batch : early) pipeline.submit(std::move(batch));
  DrainPace pace(kernel.now());
  for (Pipeline::Status status; target.running() && !status.failed; status = pipeline.status()) {
    if (status.tally.branches == plan.max_branches) break;
    listener.progress({kernel.now() - target.started_at(), status.tally, status.bytes});
    capture.wait(pace.interval());
    Batch batch = capture.drain(pipeline.spare_buffer());
    pace.note(batch);
    pipeline.submit(std::move(batch));
  }
  pipeline.submit(capture.close());
  let_command_finish(target, listener, pipeline.status().failed);
  const TargetEnd end = target.finish();
  const Tally tally = pipeline.finish(capture.lost(), capture.skipped_ticks());
  const std::string lighter_load = way_to_lighter_load(options, plan, tally);
  const Warnings fell_behind = pipeline.warnings(lighter_load);
  add_warnings(warnings, fell_behind);
  add_warnings(warnings, finish_stages(stages, writer));

  RecordingTotals totals = capture.totals();
  totals.aliased_events = pipeline.aliased_events();
  totals.elapsed = end.elapsed;
  totals.kernel_time = end.kernel_time;
  if (capture.ended_full() && tally.lost == 0 && capture.lost() == 0) {
    warnings.push_back({WarningCode::kEndedFull,
                        "a ring was nearly full at the end, so its last records may "
                        "be lost; use larger rings (-m)"});
  }
  if (const auto late = skipped_ticks_warning(tally.skipped_ticks, tally.samples))
    warnings.push_back(*late);
  add_warnings(totals.warnings, warnings);
  add_warnings(totals.warnings, trace_caveats(tally, plan));
  add_warnings(totals.warnings, end.warnings);
  writer.finish(totals);

  RecordResult result{.written = {end.elapsed, tally, writer.bytes_written()},
                      .exit_code = end.exit_code(),
                      .warnings = totals.warnings};
  // Larger rings do not help a recorder that cannot keep up with what they hold already.
  const std::string larger_rings =
      way_to_larger_rings(plan.ring_pages * kernel.page_size(), capture.memory_is_short());
  const std::string cure = fell_behind.empty() ? "; " + larger_rings + ", or " + lighter_load : "";
  add_warnings(result.warnings,
               plan.is_trace() ? gap_warnings(tally, plan, capture) : loss_warnings(tally, cure));
  add_warnings(result.warnings, multiplexing_warnings(plan, totals));
  for (const RecordedEvent& event : plan.info.events) result.event_names.push_back(event.name);
  return result;
}

}  // namespace pmuprof
