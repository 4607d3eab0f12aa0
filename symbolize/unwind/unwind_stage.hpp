#pragma once

#include <optional>

#include "core/perfdata/records/sample_id.hpp"
#include "core/stream/stage.hpp"
#include "symbolize/elf/early_files.hpp"
#include "symbolize/unwind/sample_unwinder.hpp"

namespace pmuprof {

/// Turns copies of stacks into call chains while recording. It is idle if the plan takes no copies.
class UnwindStage final : public Stage {
 public:
  void begin(const RecordPlan& plan) override;
  void on_early_mmap(const MmapRecord& map) override;
  void on_record(Record record) override;
  bool on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& out) override;
  Warnings finish(ByteBuffer& out) override;

 private:
  RecordLayout layout_;
  EarlyFiles early_files_;
  ByteBuffer compat_vdso_;
  ProcessTable code_;  ///< Only maps of user code.
  std::optional<SampleUnwinder> unwinder_;
};

}  // namespace pmuprof
