#include "symbolize/unwind/unwind_stage.hpp"

#include "core/plan/record_plan.hpp"

namespace pmuprof {

void UnwindStage::begin(const RecordPlan& plan) {
  const CallingConvention* const convention =
      calling_convention(architecture_named(plan.info.host.architecture));
  if (plan.stack_bytes == 0 || convention == nullptr) return;
  layout_ = RecordLayout(plan.tracker.attr);
  unwinder_.emplace(*convention, code_, live_tables(early_files_));
}

void UnwindStage::on_early_mmap(const MmapRecord& map) {
  if (unwinder_) early_files_.hold(map);
}

void UnwindStage::on_record(Record record) {
  if (!unwinder_) return;
  const std::optional<MmapRecord> map = parse_mmap(record);
  if (map && map->is_data) return;
  if (map) unwinder_->forget(code_.forget_unused_modules());
  if (!map || map->cpu_mode != PERF_RECORD_MISC_KERNEL) code_.apply(record);
  unwinder_->on_record(record, layout_.time(record));
  if (map) early_files_.release(*map);
}

bool UnwindStage::on_sample(const perf_event_attr& attr, Sample& sample, ByteBuffer& /*out*/) {
  if (unwinder_) unwinder_->unwind(attr, sample);
  return true;
}

Warnings UnwindStage::finish(ByteBuffer& /*out*/) {
  return unwinder_ ? unwinder_->warnings() : Warnings();
}

}  // namespace pmuprof
