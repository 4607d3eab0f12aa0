#pragma once

#include "core/emulate/emulation.hpp"
#include "core/emulate/emulator.hpp"

namespace pmuprof {

/// What the sources that run under QEMU share. All arguments but `plan` must outlive it.
class EmulatedSource : public LiveSource {
 public:
  EmulatedSource(const Kernel& kernel, const Emulator& emulator, Target& target,
                 const Downstream& downstream, RecordPlan plan);

  [[nodiscard]] const RecordPlan& plan() const override { return plan_; }
  void start() override;
  std::optional<RecordProgress> poll() override;
  void stop() override;
  SourceEnd finish(const TargetEnd& end) override;

 protected:
  virtual std::unique_ptr<ThreadObserver> observe(EmulatedThread& thread) = 0;
  RecordLog& log() { return log_; }

 private:
  Target* target_;
  const Downstream* downstream_;
  RecordPlan plan_;
  RecordLog log_;
  Emulation emulation_;
};

}  // namespace pmuprof
