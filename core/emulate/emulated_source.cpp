#include "core/emulate/emulated_source.hpp"

namespace pmuprof {

EmulatedSource::EmulatedSource(const Kernel& kernel, const Emulator& emulator, Target& target,
                               const Downstream& downstream, RecordPlan plan)
    : target_(&target),
      downstream_(&downstream),
      plan_(std::move(plan)),
      log_(kernel, plan_, downstream),
      emulation_(kernel, emulator.memory(), target, &log_,
                 [this](EmulatedThread& thread) { return observe(thread); }) {
  log_.share_times();
}

void EmulatedSource::start() {
  for (const Warning& notice : plan_.info.plan->warnings) downstream_->listener.notice(notice);
  target_->start();
}

std::optional<RecordProgress> EmulatedSource::poll() {
  if (!emulation_.serve(RecordLog::kFlushInterval)) return std::nullopt;
  log_.flush();
  return log_.progress();
}

void EmulatedSource::stop() {
  emulation_.finish();
  log_.flush();
}

SourceEnd EmulatedSource::finish(const TargetEnd& end) {
  SourceEnd result{.tally = log_.progress().tally, .totals = {.warnings = emulation_.gaps()}};
  if (!log_.is_full()) result.error = emulation_.failure(end);
  if (result.error)
    result.totals.warnings.push_back({WarningCode::kNotEmulated, result.error->what()});
  return result;
}

}  // namespace pmuprof
