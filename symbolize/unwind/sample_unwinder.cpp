#include "symbolize/unwind/sample_unwinder.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "core/perfdata/records/callchain.hpp"
#include "symbolize/unwind/skid.hpp"
#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

FrameRegisters registers_of_sample(const CallingConvention& convention, std::uint64_t mask,
                                   std::span<const Word> values) {
  const Word word_mask = ~Word{0} >> (64 - 8 * convention.word_size);
  FrameRegisters registers;
  for (unsigned number = 0; number < convention.sample_bits.size(); ++number) {
    const std::uint64_t bit = std::uint64_t{1} << convention.sample_bits[number];
    const auto index = static_cast<std::size_t>(std::popcount(mask & (bit - 1)));
    if ((mask & bit) != 0 && index < values.size())
      registers.set(number, values[index] & word_mask);
  }
  return registers;
}

std::string_view why_stacks_stop(const Module& module, bool has_table) {
  if (module.kind == ModuleKind::kUnknown) return "that code is in no recorded map";
  if (module.kind == ModuleKind::kAnonymous) return "that generated code keeps no frame pointers";
  if (!has_table) return "it is missing, has changed, or is for another architecture";
  return "it has code without unwind tables; if that keeps frame pointers, use --call-graph fp";
}

}  // namespace

SampleUnwinder::SampleUnwinder(const CallingConvention& convention, ProcessTable& processes,
                               std::unique_ptr<TableSource> source, UnwindEngine engine)
    : convention_(convention),
      compat_convention_(compat_calling_convention(convention.architecture)),
      processes_(&processes),
      source_(std::move(source)),
      engine_(engine) {}

SampleUnwinder::~SampleUnwinder() = default;

void SampleUnwinder::on_record(Record record, Nanos time) {
  if (const auto comm = parse_comm(record); comm && comm->is_exec) jits_.erase(comm->pid);
  if (const auto fork = parse_task(record); fork && !fork->is_exit) {
    if (jits_.contains(fork->parent_pid) && !fork->is_synthesized) {
      jits_.insert(fork->pid);
    } else if (fork->pid != fork->parent_pid) {
      jits_.erase(fork->pid);
    }
  }
  const std::optional<MmapRecord> map = parse_mmap(record);
  if (!map || map->is_data || map->cpu_mode == PERF_RECORD_MISC_KERNEL) return;
  const ModuleId id = processes_->resolve(map->pid, map->start).module;
  const ModuleKind kind = processes_->module(id).kind;
  if (kind == ModuleKind::kAnonymous && !map->path.starts_with('[')) jits_.insert(map->pid);
  if (kind == ModuleKind::kFile && !source_->note_map(id, *map, time)) {
    known(id) = {.dead_ends = known(id).dead_ends};
  }
}

void SampleUnwinder::forget(std::span<const ModuleId> modules) {
  if (modules.empty()) return;
  for (const ModuleId id : modules) {
    KnownModule& entry = known(id);
    keep_if_worse(id, worst_forgotten_);
    entry = {};
    source_->forget(id);
  }
  std::erase_if(jits_, [this](Pid pid) { return processes_->maps_of(pid) == nullptr; });
}

void SampleUnwinder::unwind(const perf_event_attr& attr, Sample& sample) {
  pid_ = sample.pid;
  const bool is_64_bit = sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_64;
  const bool is_compat = !is_64_bit && compat_convention_ != nullptr;
  const CallingConvention& convention = is_compat ? *compat_convention_ : convention_;
  UnwindCursor cursor{.registers = registers_of_sample(convention, attr.sample_regs_user,
                                                       sample.user_registers.values)};
  const std::optional<Word> start = cursor.registers[convention.program_counter];
  const std::optional<Word> top = cursor.registers[convention.stack_pointer];
  if (!start || !top) return;
  cursor.stack = {*top, sample.user_stack, convention.word_size};
  cursor.place = locate(Address{*start});
  cursor.began_without_registers = !cursor.registers[convention.frame_pointer];

  const Callchain kernel = kernel_part(sample.callchain);
  if (sample.in_kernel() && cursor.place.module == kUnknownModule) {
    // Within exec, the registers are still those of the program that is gone.
    sample.callchain = kernel;
    return;
  }
  // The user part begins with its marker and the interrupted address.
  const Callchain user = sample.callchain.subspan(kernel.size());
  cursor.kernels_callers = user.subspan(std::min<std::size_t>(2, user.size()));
  cursor.first_frame_pointer = cursor.registers[convention.frame_pointer].value_or(0);
  // A precise sample of user code may have been taken after that had entered the kernel.
  chain_.assign(kernel.begin(), sample.in_kernel() ? kernel.end() : kernel.begin());
  chain_.insert(chain_.end(), {PERF_CONTEXT_USER, *start});
  Step end = Step::kNoRule;
  if (is_64_bit && user.size() > 1 && user[1] != *start && !is_context_marker(user[1])) {
    end = unwind_precise(cursor, user[1]);
  } else if (is_64_bit || is_compat) {
    end = unwind_callers(convention, *this, cursor, chain_, steps_);
  }
  ++stacks_;
  largest_copy_ = std::max(largest_copy_, attr.sample_stack_user);
  if (end == Step::kOutOfStack)
    ++(attr.sample_stack_user < largest_copy_ ? too_deep_for_brief_ : too_deep_);
  if (end == Step::kNoRule) ++known(cursor.place.module).dead_ends;
  if (end != Step::kOutermost) mark_truncated(chain_);
  sample.callchain = chain_;
}

// IBS and most PEBS put the precise address among the interrupt's registers. Adaptive PEBS, in
// kernels since April 2025, has registers of its own. No sample says which, so both are tried until
// one has given a plausible stack clearly more often.
Step SampleUnwinder::unwind_precise(UnwindCursor& cursor, Word interrupted) {
  constexpr int kClearLead = 16;
  const Word sampled = chain_.back();
  UnwindCursor at_sample = cursor;
  std::vector<std::uint64_t>& from_sample = tried_frames_[0];
  std::vector<std::uint64_t>& from_interrupt = tried_frames_[1];
  Step sample_end = Step::kNoRule;
  Step interrupt_end = Step::kNoRule;
  const int lead = lead_of_interrupt_;
  from_sample = {PERF_CONTEXT_USER, sampled};
  from_interrupt = {PERF_CONTEXT_USER, interrupted};
  if (lead < kClearLead)
    sample_end = unwind_callers(convention_, *this, at_sample, from_sample, steps_);
  if (lead > -kClearLead) {
    cursor.registers.set(convention_.program_counter, interrupted);
    cursor.place = locate(Address{interrupted});
    interrupt_end = unwind_callers(convention_, *this, cursor, from_interrupt, steps_);
  }
  from_sample.erase(from_sample.begin());
  from_interrupt.erase(from_interrupt.begin());
  int vote = 0;
  if (std::abs(lead) < kClearLead) {
    const auto is_plausible = [this](Step end, std::span<const std::uint64_t> frames) {
      constexpr std::size_t kManyFrames = 5;
      return (end == Step::kOutermost || frames.size() >= kManyFrames) &&
             starts_with_its_call(*this, frames);
    };
    vote = int{is_plausible(interrupt_end, from_interrupt)} -
           int{is_plausible(sample_end, from_sample)};
  }
  lead_of_interrupt_ += vote;
  if (lead > -kClearLead && (from_interrupt.empty() || !undo_skid(*this, sampled, from_interrupt)))
    interrupt_end = Step::kOutOfRegisters;
  // While the lead is small, callers count only if this sample tells, or both agree on them.
  constexpr int kFairLead = 4;
  const bool is_open = std::abs(lead_of_interrupt_) < kFairLead;
  if (is_open && vote == 0 && from_sample != from_interrupt) return Step::kOutOfRegisters;
  const bool is_interrupts = (is_open ? vote : lead_of_interrupt_) > 0;
  const std::vector<std::uint64_t>& frames = is_interrupts ? from_interrupt : from_sample;
  chain_.pop_back();
  chain_.insert(chain_.end(), frames.begin(), frames.end());
  if (!is_interrupts) cursor.place = at_sample.place;
  return is_interrupts ? interrupt_end : sample_end;
}

Warnings SampleUnwinder::warnings() const {
  const auto is_many = [this](std::uint64_t count) { return count >= 10 && count * 50 > stacks_; };
  Warnings warnings;
  if (is_many(too_deep_)) {
    warn(warnings, WarningCode::kStackCopyShort,
         "some stacks reach beyond the part that was copied; --call-graph dwarf,65528 copies the "
         "most");
  }
  if (is_many(too_deep_for_brief_)) {
    warn(warnings, WarningCode::kFaultStacksShort,
         "page faults of brief threads got a short copy of the stack, which cut some; -e "
         "page-faults -c 7 samples fewer, with whole stacks");
  }
  DeadEnds worst = worst_forgotten_;
  for (std::size_t id = 0; id < modules_.size(); ++id) {
    keep_if_worse(static_cast<ModuleId>(id), worst);
  }
  if (is_many(worst.count)) warnings.push_back({WarningCode::kNoUnwindTable, worst.message});
  return warnings;
}

void SampleUnwinder::keep_if_worse(ModuleId id, DeadEnds& worst) const {
  const KnownModule& known = modules_[raw(id)];
  if (known.dead_ends <= worst.count) return;
  const Module& module = processes_->module(id);
  worst = {known.dead_ends, fmt::format("some stacks stop in {}: {}", module.path,
                                        why_stacks_stop(module, known.table != nullptr))};
}

SampleUnwinder::KnownModule& SampleUnwinder::known(ModuleId id) {
  if (raw(id) >= modules_.size()) modules_.resize(raw(id) + 1);
  return modules_[raw(id)];
}

UnwindTable* SampleUnwinder::table_of(ModuleId id) {
  KnownModule& entry = known(id);
  if (std::exchange(entry.was_asked_for, true)) return entry.table.get();
  const Module& module = processes_->module(id);
  if (module.kind != ModuleKind::kFile && module.kind != ModuleKind::kVdso) return nullptr;
  std::unique_ptr<TableCopy> copy = source_->take(id, module);
  if (!copy) return nullptr;
  const std::uint16_t machine = copy->file().machine();
  const CallingConvention* const convention =
      machine == convention_.elf_machine ? &convention_ : compat_convention_;
  if (convention == nullptr || machine != convention->elf_machine) return nullptr;
  const auto reopen = [this, id] { return source_->reopen(id, processes_->module(id)); };
  const auto find_debug_file = [this, id](const ElfFile& file) {
    return source_->debug_file(processes_->module(id), file);
  };
  entry.table =
      std::make_unique<UnwindTable>(std::move(copy), *convention, find_debug_file, engine_, reopen);
  return entry.table.get();
}

/// A JIT's own files hold generated code too: its interpreter and its stubs.
bool SampleUnwinder::keeps_frame_pointers(ModuleId id) {
  const ModuleKind kind = processes_->module(id).kind;
  if (kind == ModuleKind::kFile) return jits_.contains(pid_) && known(id).table;
  return kind == ModuleKind::kAnonymous ||
         (kind == ModuleKind::kVdso && convention_.has_link_register());
}

}  // namespace pmuprof
