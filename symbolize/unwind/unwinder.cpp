#include "symbolize/unwind/unwinder.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>

#include <fmt/core.h>

#include "core/perfdata/records/callchain.hpp"
#include "core/process/process_table.hpp"
#include "symbolize/unwind/frame_pointers.hpp"
#include "symbolize/unwind/unwind_table.hpp"

namespace pmuprof {
namespace {

FrameRegisters registers_of_sample(const CallingConvention& convention, std::uint64_t mask,
                                   std::span<const Word> values) {
  FrameRegisters registers;
  for (unsigned number = 0; number < convention.sample_bits.size(); ++number) {
    const std::uint64_t bit = std::uint64_t{1} << convention.sample_bits[number];
    const auto index = static_cast<std::size_t>(std::popcount(mask & (bit - 1)));
    if ((mask & bit) != 0 && index < values.size()) registers.set(number, values[index]);
  }
  return registers;
}

}  // namespace

class Unwinder::State {
 public:
  State(const CallingConvention& convention, std::unique_ptr<TableSource> source,
        UnwindEngine engine)
      : convention_(convention), source_(std::move(source)), engine_(engine) {}

  void add_build_ids(std::span<const FileBuildId> files) { code_.add_build_ids(files); }

  void on_record(Record record, Nanos time) {
    const std::optional<MmapRecord> map = parse_mmap(record);
    if (!map) {
      code_.apply(record);
      if (const auto comm = parse_comm(record); comm && comm->is_exec) jits_.erase(comm->pid);
      if (const auto task = parse_task(record); task && !task->is_exit) inherit_jit(*task);
    } else if (!map->is_data && map->cpu_mode != PERF_RECORD_MISC_KERNEL) {
      add_code(*map, time);
    }
  }

  void unwind(const perf_event_attr& attr, Sample& sample) {
    Walk walk{.pid = sample.pid,
              .registers = registers_of_sample(convention_, attr.sample_regs_user,
                                               sample.user_registers.values)};
    const std::optional<Word> start = walk.registers[convention_.program_counter];
    const std::optional<Word> top = walk.registers[convention_.stack_pointer];
    if (!start || !top) return;
    walk.stack = {*top, sample.user_stack};
    walk.place = code_.resolve(sample.pid, Address{*start});

    const Callchain kernel = kernel_part(sample.callchain);
    if (sample.in_kernel() && walk.place.module == kUnknownModule) {
      // Within exec, the registers are still those of the program that is gone.
      sample.callchain = kernel;
      return;
    }
    chain_.assign(kernel.begin(), kernel.end());
    chain_.insert(chain_.end(), {PERF_CONTEXT_USER, *start});
    const bool is_64_bit = sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_64;
    const Step end = is_64_bit ? add_callers(walk) : Step::kNoRule;
    ++stacks_;
    largest_copy_ = std::max(largest_copy_, attr.sample_stack_user);
    if (end == Step::kOutOfStack)
      ++(attr.sample_stack_user < largest_copy_ ? too_deep_for_brief_ : too_deep_);
    if (end == Step::kNoRule) ++known(walk.place.module).dead_ends;
    if (end != Step::kOutermost) mark_truncated(chain_);
    sample.callchain = chain_;
  }

  [[nodiscard]] const StepCounts& steps() const { return steps_; }

  [[nodiscard]] Warnings warnings() const {
    const auto is_many = [this](std::uint64_t count) {
      return count >= 10 && count * 50 > stacks_;
    };
    Warnings warnings;
    if (is_many(too_deep_)) {
      warnings.push_back({WarningCode::kStackCopyShort,
                          "some stacks reach beyond the part that was copied; "
                          "--call-graph dwarf,65528 copies the most"});
    }
    if (is_many(too_deep_for_brief_)) {
      warnings.push_back(
          {WarningCode::kFaultStacksShort,
           "page faults of brief threads got a short copy of the stack, which cut some; "
           "-e page-faults -c 7 samples fewer, with whole stacks"});
    }
    DeadEnds worst = worst_forgotten_;
    for (std::size_t id = 0; id < modules_.size(); ++id) {
      keep_if_worse(static_cast<ModuleId>(id), worst);
    }
    if (is_many(worst.count)) warnings.push_back({WarningCode::kNoUnwindTable, worst.message});
    return warnings;
  }

 private:
  struct KnownModule {
    std::unique_ptr<UnwindTable> table;
    bool was_asked_for = false;
    std::uint64_t dead_ends = 0;
  };

  /// The stacks that stop in one module.
  struct DeadEnds {
    std::uint64_t count = 0;
    std::string message;
  };

  /// The frame that a walk has come to.
  struct Walk {
    Pid pid = kNoPid;
    FrameRegisters registers;
    StackCopy stack;
    Location place;
    bool was_interrupted = true;
  };

  static std::string_view why_stacks_stop(const Module& module, const KnownModule& known) {
    if (module.kind == ModuleKind::kUnknown) return "that code is in no recorded map";
    if (module.kind == ModuleKind::kAnonymous) return "that generated code keeps no frame pointers";
    if (!known.table) return "it is missing, has changed, or is not 64-bit";
    return "it has code without unwind tables; if that keeps frame pointers, use --call-graph fp";
  }

  void keep_if_worse(ModuleId id, DeadEnds& worst) const {
    const KnownModule& known = modules_[raw(id)];
    if (known.dead_ends <= worst.count) return;
    const Module& module = code_.module(id);
    worst = {known.dead_ends, fmt::format("some stacks stop in {}: {}", module.path,
                                          why_stacks_stop(module, known))};
  }

  void forget_unused_modules() {
    const std::vector<ModuleId> unused = code_.forget_unused_modules();
    if (unused.empty()) return;
    for (const ModuleId id : unused) {
      KnownModule& entry = known(id);
      keep_if_worse(id, worst_forgotten_);
      entry = {};
      source_->forget(id);
    }
    std::erase_if(jits_, [this](Pid pid) { return code_.maps_of(pid) == nullptr; });
  }

  KnownModule& known(ModuleId id) {
    if (raw(id) >= modules_.size()) modules_.resize(raw(id) + 1);
    return modules_[raw(id)];
  }

  void inherit_jit(const TaskRecord& fork) {
    if (jits_.contains(fork.parent_pid) && !fork.is_synthesized) {
      jits_.insert(fork.pid);
    } else if (fork.pid != fork.parent_pid) {
      jits_.erase(fork.pid);
    }
  }

  void add_code(const MmapRecord& map, Nanos time) {
    forget_unused_modules();
    code_.apply(map);
    const ModuleId id = code_.resolve(map.pid, map.start).module;
    const ModuleKind kind = code_.module(id).kind;
    if (kind == ModuleKind::kAnonymous && !map.path.starts_with('[')) jits_.insert(map.pid);
    if (kind == ModuleKind::kFile && !source_->note_map(id, map, time)) {
      known(id) = {.dead_ends = known(id).dead_ends};
    }
  }

  UnwindTable* table_of(ModuleId id) {
    KnownModule& entry = known(id);
    if (std::exchange(entry.was_asked_for, true)) return entry.table.get();
    const Module& module = code_.module(id);
    if (module.kind != ModuleKind::kFile && module.kind != ModuleKind::kVdso) return nullptr;
    std::unique_ptr<TableCopy> copy = source_->take(id, module);
    if (!copy || copy->file().machine() != convention_.elf_machine) return nullptr;
    const auto find_debug_file = [this, id](const ElfFile& file) {
      return source_->debug_file(code_.module(id), file);
    };
    entry.table =
        std::make_unique<UnwindTable>(std::move(copy), convention_, find_debug_file, engine_);
    return entry.table.get();
  }

  /// Returns why there are no more.
  Step add_callers(Walk& walk) {
    while (chain_.size() < kMostUnwoundFrames) {
      const std::optional<Word> old_top = walk.registers[convention_.stack_pointer];
      const Step step = step_out(walk);
      if (step != Step::kCaller && step != Step::kInterrupted) return step;
      const Word address =
          walk.registers[convention_.program_counter].value_or(0) & convention_.address_mask;
      if (address == 0) return Step::kOutermost;

      const bool is_call = step == Step::kCaller;
      const Location place = code_.resolve(walk.pid, Address{address} - (is_call ? 1 : 0));
      if (place.module == kUnknownModule || (is_call && !went_outward(walk, old_top))) {
        return Step::kNoRule;
      }
      if (!is_call) mark_signal_frame();
      chain_.push_back(address);
      walk.place = place;
      walk.was_interrupted = !is_call;
    }
    return Step::kOutOfStack;
  }

  /// Only a function that has called none can have no frame.
  [[nodiscard]] bool went_outward(const Walk& walk, std::optional<Word> old_top) const {
    const std::optional<Word> top = walk.registers[convention_.stack_pointer];
    return !top || !old_top || *top > *old_top || (*top == *old_top && walk.was_interrupted);
  }

  /// Neither the last address, where the handler returns to, nor the next follows a call.
  void mark_signal_frame() {
    if (chain_.end()[-2] != PERF_CONTEXT_USER) chain_.insert(chain_.end() - 1, PERF_CONTEXT_USER);
    chain_.push_back(PERF_CONTEXT_USER);
  }

  Step step_out(Walk& walk) {
    if (UnwindTable* const table = table_of(walk.place.module)) {
      FrameRegisters caller = walk.registers;
      const Step step = table->step(walk.place.offset, walk.stack, caller, steps_);
      if (step != Step::kNoRule) {
        walk.registers = caller;
        return step;
      }
    }
    if (!keeps_frame_pointers(walk)) return Step::kNoRule;
    ++steps_.frame_pointers;
    return link_register_is_live(walk)
               ? step_by_link_register(convention_, walk.stack, walk.registers)
               : step_by_frame_pointer(convention_, walk.stack, walk.registers);
  }

  /// Elsewhere that register may still point at the frame of some outer function, and following it
  /// would skip callers. A JIT's own files hold generated code too: its interpreter and its stubs.
  bool keeps_frame_pointers(const Walk& walk) {
    const ModuleKind kind = code_.module(walk.place.module).kind;
    if (kind == ModuleKind::kFile)
      return jits_.contains(walk.pid) && known(walk.place.module).table;
    return kind == ModuleKind::kAnonymous ||
           (kind == ModuleKind::kVdso && convention_.has_link_register());
  }

  /// After a call of its own, a function's link register points into that function.
  bool link_register_is_live(const Walk& walk) {
    const std::optional<Word> link = walk.registers[convention_.return_address];
    if (!convention_.has_link_register() || !walk.was_interrupted || !link) return false;
    const ModuleId module =
        code_.resolve(walk.pid, Address{*link & convention_.address_mask}).module;
    return module != kUnknownModule && module != walk.place.module;
  }

  CallingConvention convention_;
  std::unique_ptr<TableSource> source_;
  UnwindEngine engine_;
  ProcessTable code_;             ///< Without maps of data, so that what resolves can be a caller.
  std::unordered_set<Pid> jits_;  ///< The processes that have generated code.
  std::vector<KnownModule> modules_;
  DeadEnds worst_forgotten_;
  std::vector<std::uint64_t> chain_;
  StepCounts steps_;
  std::uint64_t stacks_ = 0;
  std::uint64_t too_deep_ = 0;
  std::uint64_t too_deep_for_brief_ = 0;
  std::uint32_t largest_copy_ = 0;
};

Unwinder::Unwinder(const CallingConvention& convention, std::unique_ptr<TableSource> source,
                   UnwindEngine engine)
    : state_(std::make_unique<State>(convention, std::move(source), engine)) {}

Unwinder::~Unwinder() = default;

void Unwinder::add_build_ids(std::span<const FileBuildId> files) { state_->add_build_ids(files); }
void Unwinder::on_record(Record record, Nanos time) { state_->on_record(record, time); }
void Unwinder::unwind(const perf_event_attr& attr, Sample& sample) { state_->unwind(attr, sample); }
const StepCounts& Unwinder::steps() const { return state_->steps(); }
Warnings Unwinder::warnings() const { return state_->warnings(); }

}  // namespace pmuprof
