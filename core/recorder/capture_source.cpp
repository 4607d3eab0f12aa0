#include "core/recorder/capture_source.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/capture/capture.hpp"
#include "core/capture/drain_pace.hpp"
#include "core/perfdata/info/timer_ticks.hpp"
#include "core/process/synthesis.hpp"
#include "core/recorder/capture_warnings.hpp"
#include "core/recorder/steering.hpp"
#include "core/rewrite/pipeline.hpp"
#include "core/sys/thread_priority.hpp"
#include "core/wall/thread_poller.hpp"

namespace pmuprof {
namespace {

constexpr Urgency kUrgency{.nice = -20, .slice = 100 * kMicrosecond};

class CaptureSource final : public LiveSource {
 public:
  CaptureSource(Kernel& kernel, Target& target, const Downstream& downstream,
                const RecordOptions& options, const TraceSetup& trace)
      : kernel_(&kernel),
        target_(&target),
        downstream_(&downstream),
        options_(&options),
        plan_(plan_recording(kernel, options, target, trace)),
        steering_(kernel, target, options.session, plan_, downstream.listener) {}

  [[nodiscard]] const RecordPlan& plan() const override { return plan_; }

  void start() override {
    synthesize_kernel_maps();
    for (const Warning& warning : plan_.info.plan->warnings) downstream_->listener.notice(warning);
    capture_.emplace(*kernel_, plan_, *target_);
    write_aux_format();
    // Events start first: a map made between the synthesis and the start would be in neither.
    capture_->enable();
    if (plan_.wall) {
      early_batches_.push_back({.started_at = kernel_->now()});
      poller_.emplace(*kernel_, plan_, *target_)
          .set_on(!capture_->is_paused(), early_batches_.back().records);
    }
    synthesize_processes();
    downstream_->sink->flush();
    keep_up_with_stack_copies();
    target_->start();
    steering_.start(*capture_);
    pipeline_.emplace(plan_, downstream_->stages, *downstream_->sink, Pipeline::kQueueBytes,
                      kernel_);
    // Only this thread can stop the sampling of every fault before a storm of them fills a ring.
    if (!priority_ && !plan_.faults.empty() && may_hurry()) priority_.emplace(kUrgency);
    // The listener runs in this thread, and what it starts must not crowd out the command.
    if (priority_) priority_->reset_on_fork();
    pace_ = DrainPace(kernel_->now());
  }

  std::optional<RecordProgress> poll() override {
    for (Batch& batch : std::exchange(early_batches_, {})) submit(std::move(batch));
    if (pipeline_->progress().tally.branches == plan_.max_branches || !target_->running() ||
        !steering_.limit().empty())
      return std::nullopt;
    capture_->wait(std::min(
        {pace_.interval(), steering_.time_to_next(), poller_ ? poller_->interval() : kSecond}));
    Batch batch = capture_->drain(pipeline_->spare_buffer());
    pace_.note(batch);
    steering_.steer(pipeline_->progress(), batch);
    submit(std::move(batch));
    return pipeline_->progress();
  }

  [[nodiscard]] std::string limit() const override { return steering_.limit(); }

  void stop() override {
    steering_.stop();
    ByteBuffer end_of_waits;
    if (poller_) poller_->set_on(false, end_of_waits);
    Batch batch = capture_->close();
    append(batch.records, end_of_waits);
    pipeline_->submit(std::move(batch));
  }

  SourceEnd finish(const TargetEnd& end) override {
    const Tally tally = pipeline_->finish(capture_->lost(), capture_->skipped_ticks());
    const std::string lighter_load = way_to_lighter_load(*options_, plan_, tally);
    const Warnings fell_behind = pipeline_->warnings(lighter_load);

    RecordingTotals totals = capture_->totals();
    pipeline_->complete(totals);
    totals.kernel_time = end.kernel_time;
    steering_.complete(totals);
    add_warnings(totals.warnings, unreadable_maps_);
    add_warnings(totals.warnings, fell_behind);
    if (poller_) add_warnings(totals.warnings, poller_->warnings());
    if (capture_->ended_full() && tally.lost == 0 && capture_->lost() == 0) {
      warn(totals.warnings, WarningCode::kEndedFull,
           "a ring was nearly full at the end, so its last records may be lost; use larger rings "
           "(-m)");
    }
    if (const auto late = skipped_ticks_warning(tally.skipped_ticks, tally.samples))
      totals.warnings.push_back(*late);
    add_warnings(totals.warnings, trace_caveats(tally, plan_));

    const bool memory_is_short = capture_->memory_is_short();
    const std::string larger_rings =
        way_to_larger_rings(plan_.ring_pages * kernel_->page_size(), memory_is_short);
    // Larger rings do not help a recorder that cannot keep up with what they hold already.
    const std::string advice =
        fell_behind.empty() ? "; " + larger_rings + ", or " + lighter_load : "";
    Warnings unstored = plan_.is_trace() ? gap_warnings(tally, plan_, memory_is_short)
                                         : loss_warnings(tally, advice);
    add_warnings(unstored, multiplexing_warnings(plan_, totals));
    return {.tally = tally,
            .totals = totals,
            .unstored = unstored,
            .has_elapsed = steering_.has_acted()};
  }

 private:
  [[nodiscard]] const perf_event_attr& first_attr() const { return plan_.info.events.front().attr; }

  [[nodiscard]] bool may_hurry() const { return !plan_.wall && kernel_->runs_in_real_time(); }

  /// A ring of those fills in milliseconds, however many threads want the CPU. The command has been
  /// forked by now, so only the standby readers and the pipeline's threads inherit the priority.
  void keep_up_with_stack_copies() {
    if (plan_.stack_bytes == 0 || !may_hurry()) return;
    priority_.emplace(kUrgency);
    // Those need this thread to see each record as it comes.
    if (!plan_.follows_threads() && !plan_.aux) capture_->start_standby_readers();
  }

  void submit(Batch batch) {
    if (poller_) {
      poller_->poll(batch.records);
      poller_->set_on(!capture_->is_paused(), batch.records);
      if (const auto group = plan_.wall->report_group)
        capture_->set_enabled(*group, poller_->needs_switches());
      if (const auto group = plan_.wall->switch_group)
        capture_->set_enabled(*group, poller_->can_sample_switches());
    }
    pipeline_->submit(std::move(batch));
  }

  void write_synthesized(Bytes records) const {
    ByteBuffer out;
    downstream_->stages.process(first_attr(), records, out);
    downstream_->sink->write(out);
  }

  void synthesize_kernel_maps() const {
    const auto sees_kernel = [](const RecordedEvent& event) { return !event.attr.exclude_kernel; };
    if (std::ranges::none_of(plan_.info.events, sees_kernel)) return;
    ByteBuffer records;
    Synthesizer(*kernel_, first_attr(), {.id = file_event_id(0)}).add_kernel(records);
    write_synthesized(records);
  }

  /// Writes the threads and maps that were there before the events, draining the rings meanwhile.
  void synthesize_processes() {
    Synthesizer synthesizer(
        *kernel_, first_attr(),
        {.id = file_event_id(0), .data_maps = plan_.tracker.attr.mmap_data != 0});
    std::size_t unreadable = 0;
    for (const Pid pid : target_->running_processes()) {
      ByteBuffer records;
      if (synthesizer.add_process(pid, records) == Synthesized::kWithoutMaps) ++unreadable;
      write_synthesized(records);
      early_batches_.push_back(capture_->drain());
    }
    if (unreadable == 0) return;
    unreadable_maps_ = {
        {WarningCode::kMapsUnreadable,
         fmt::format("the maps of {} may not be read, so their functions will have no names; "
                     "run as root to get them",
                     count_of(unreadable, "running process"))}};
  }

  void write_aux_format() const {
    if (!plan_.aux) return;
    ByteBuffer records;
    const std::optional<TimeConversion> clock = capture_->time_conversion();
    if (clock && !plan_.tracker.attr.use_clockid) encode_time_conversion(*clock, records);
    encode_aux_format(plan_.aux->format, records);
    downstream_->sink->write(records);
  }

  Kernel* kernel_;
  Target* target_;
  const Downstream* downstream_;
  const RecordOptions* options_;
  RecordPlan plan_;
  Steering steering_;
  std::optional<ThreadPriority> priority_;
  std::optional<Capture> capture_;
  std::optional<ThreadPoller> poller_;
  std::optional<Pipeline> pipeline_;
  DrainPace pace_{0};
  std::vector<Batch> early_batches_;  ///< Drained before there was a pipeline.
  Warnings unreadable_maps_;
};

}  // namespace

std::unique_ptr<LiveSource> make_capture_source(Kernel& kernel, Target& target,
                                                const Downstream& downstream,
                                                const RecordOptions& options,
                                                const TraceSetup& trace) {
  return std::make_unique<CaptureSource>(kernel, target, downstream, options, trace);
}

}  // namespace pmuprof
