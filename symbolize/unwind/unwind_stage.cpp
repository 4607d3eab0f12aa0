#include "symbolize/unwind/unwind_stage.hpp"

#include <unistd.h>

#include "core/plan/record_plan.hpp"
#include "symbolize/unwind/table_copy.hpp"

namespace pmuprof {
namespace {

/// The vDSO of 32-bit programs is in no file, and not in this process. Empty for any other map.
ByteBuffer read_compat_vdso(const MmapRecord& map) {
  constexpr std::uint64_t kLargestVdso = 1 << 16;
  if (map.path != "[vdso]" || raw(map.start) >> 32 != 0 || map.length > kLargestVdso) return {};
  const auto memory = RegularFile::open("/proc/" + std::to_string(raw(map.pid)) + "/mem");
  ByteBuffer image(map.length);
  if (!memory || pread(memory->descriptor(), image.data(), image.size(),
                       static_cast<off_t>(raw(map.start))) != std::ssize(image)) {
    return {};
  }
  return TableCopy::of_whole_image(image) ? image : ByteBuffer();
}

}  // namespace

void UnwindStage::begin(const RecordPlan& plan) {
  const CallingConvention* const convention =
      calling_convention(architecture_named(plan.info.host.architecture));
  if ((plan.stack_bytes == 0 && !plan.wall) || convention == nullptr) return;
  layout_ = RecordLayout(plan.tracker.attr);
  unwinder_.emplace(*convention, code_, live_tables(early_files_, compat_vdso_));
}

void UnwindStage::on_early_mmap(const MmapRecord& map) {
  if (!unwinder_) return;
  early_files_.hold(map);
  if (compat_vdso_.empty()) compat_vdso_ = read_compat_vdso(map);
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
